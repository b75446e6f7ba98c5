title: Ready to scale
panels:
  - title: Preflight problems by MachineSet
    type: graph
    span: 6
    zeroWhile: mapi_cloudscale_machineset_preflight_passed
    queries:
      - expr: sum by (machineset, check) (mapi_cloudscale_machineset_preflight_problems)
        legend: '{{machineset}} {{check}}'
  - title: Companion controllers healthy
    type: graph
    span: 6
    queries:
      - expr: min by (check) (mapi_cloudscale_companions_healthy)
        legend: '{{check}}'
