title: Health checks and autoscaling
panels:
  - title: Nodes covered by health checks
    type: singlestat
    span: 3
    queries:
      - expr: mapi_cloudscale_usage:nodes_covered:sum
  - title: Health checks short-circuited
    type: singlestat
    span: 3
    queries:
      - expr: sum(mapi_cloudscale:remediation_short_circuited:max)
  - title: Machines outside any set
    type: singlestat
    span: 3
    queries:
      - expr: sum(mapi_cloudscale:machines_outside_sets:sum)
  - title: Autoscaler unused
    description: 1 if a ClusterAutoscaler has nothing to scale, or has not scaled for a week.
    type: singlestat
    span: 3
    queries:
      - expr: mapi_cloudscale:autoscaler_unused:bool
  - title: Remediations in the last hour
    type: graph
    span: 6
    queries:
      - expr: sum by (name) (mapi_cloudscale:remediations:increase1h)
        legend: '{{name}}'
  - title: Machines removed without a Node in the last hour
    type: graph
    span: 6
    queries:
      - expr: sum by (source, machineset) (mapi_cloudscale:silent_cleanups:increase1h)
        legend: '{{machineset}} ({{source}})'
