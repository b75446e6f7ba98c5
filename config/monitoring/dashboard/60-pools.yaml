title: Load balancer pools and data volumes
panels:
  - title: Enabled members by pool
    type: graph
    span: 4
    queries:
      - expr: sum by (pool) (mapi_cloudscale_pool_members)
        legend: '{{pool}}'
  - title: Machines with pools
    type: graph
    span: 4
    stack: true
    queries:
      - expr: sum by (state) (mapi_cloudscale_pool_machines)
        legend: '{{state}}'
  - title: Servers deleted with data volumes attached, per hour
    type: graph
    span: 4
    queries:
      - expr: round(sum by (reason) (increase(mapi_cloudscale_volume_waits_abandoned_total[1h])))
        legend: '{{reason}}'
