title: Work on running servers
panels:
  - title: Operations under way
    type: table
    span: 6
    columns: [machineset, kind, step]
    value: Machines
    zeroWhile: mapi_cloudscale_objects
    queries:
      - expr: max by (machineset, kind, step) (mapi_cloudscale_server_operations_in_progress)
  - title: Operations that ended, in the last hour
    type: graph
    span: 6
    queries:
      - expr: round(sum by (kind, result) (increase(mapi_cloudscale_server_operations_total[1h])))
        legend: '{{kind}} {{result}}'
