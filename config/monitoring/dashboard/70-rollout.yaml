title: Drift and rolling replacement
panels:
  - title: Outdated Machines
    description: Machines that need replacing to get what their template asks for.
    type: graph
    span: 4
    stack: true
    queries:
      - expr: max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
        legend: '{{machineset}}'
  - title: Fields that differ
    type: table
    span: 4
    columns: [machineset, field, from]
    value: Machines
    zeroWhile: mapi_cloudscale_machineset_outdated_machines
    queries:
      - expr: max by (machineset, field, from) (mapi_cloudscale_machineset_drifted_machines)
  - title: Rolling replacements
    type: table
    span: 4
    columns: [machineset, state]
    value: Outdated
    queries:
      - expr: |
          max by (machineset, state) (mapi_cloudscale_rollout_state)
          * on (machineset) group_left () max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
