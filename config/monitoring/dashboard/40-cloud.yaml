title: Cloud API
panels:
  - title: Requests a minute by outcome
    type: graph
    span: 4
    stack: true
    queries:
      - expr: 60 * sum by (outcome) (rate(mapi_cloudscale_cloud_requests_total[5m]))
        legend: '{{outcome}}'
  - title: Request duration, 90th percentile
    type: graph
    span: 4
    unit: s
    queries:
      - expr: histogram_quantile(0.9, sum by (route, le) (rate(mapi_cloudscale_cloud_request_duration_seconds_bucket[5m])))
        legend: '{{route}}'
  - title: Actuator calls a minute
    type: graph
    span: 4
    queries:
      - expr: 60 * sum by (verb, outcome) (rate(mapi_cloudscale_operations_total[5m])) > 0
        legend: '{{verb}} {{outcome}}'
  - title: Token accepted
    type: graph
    span: 4
    queries:
      - expr: min by (secret, access) (mapi_cloudscale_token_healthy)
        legend: '{{secret}} {{access}}'
  - title: Age of the server list
    type: graph
    span: 4
    unit: s
    queries:
      - expr: max by (secret) (mapi_cloudscale_inventory_age_seconds)
        legend: '{{secret}}'
  - title: Throttling
    type: graph
    span: 4
    queries:
      - expr: sum(rate(mapi_cloudscale_cloud_throttle_wait_seconds_total[5m]))
        legend: requests waiting for the budget
      - expr: sum(mapi_cloudscale_cloud_throttled)
        legend: tokens paused
