title: Scaling
panels:
  - title: Desired and ready replicas
    type: graph
    span: 6
    queries:
      - expr: max by (machineset) (mapi_cloudscale_machineset_desired_replicas)
        legend: '{{machineset}} desired'
      - expr: max by (machineset) (mapi_cloudscale_machineset_ready_replicas)
        legend: '{{machineset}} ready'
  - title: Machines by phase
    type: graph
    span: 6
    stack: true
    queries:
      - expr: sum by (phase) (label_replace(mapi_cloudscale_machines, "phase", "none", "phase", ""))
        legend: '{{phase}}'
  - title: Servers made and removed in the last hour
    type: graph
    span: 6
    queries:
      - expr: sum by (machineset, direction) (mapi_cloudscale:scale_events:increase1h)
        legend: '{{machineset}} {{direction}}'
  - title: Why scaling failed in the last hour
    type: graph
    span: 6
    zeroWhile: mapi_cloudscale:scale_events:increase1h
    queries:
      - expr: sum by (source, reason) (mapi_cloudscale:scale_failures:increase1h)
        legend: '{{reason}} {{source}}'
  - title: Duration of each step, 90th percentile of the last hour
    type: graph
    span: 6
    unit: s
    queries:
      - expr: histogram_quantile(0.9, sum by (step, le) (rate(mapi_cloudscale_step_duration_seconds_bucket[1h])))
        legend: '{{step}}'
  - title: Longest wait in each step now
    type: graph
    span: 6
    unit: s
    zeroWhile: mapi_cloudscale_objects
    queries:
      - expr: time() - min by (step) (mapi_cloudscale_oldest_step_timestamp_seconds)
        legend: '{{step}}'
