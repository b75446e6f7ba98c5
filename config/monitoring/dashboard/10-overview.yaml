title: Machines
panels:
  - title: Leader
    description: Anything but 1 means that no provider is at work, or two are.
    type: singlestat
    span: 2
    queries:
      - expr: sum(mapi_cloudscale_leader)
  - title: Machines
    type: singlestat
    span: 2
    queries:
      - expr: max(mapi_cloudscale_objects{kind="Machine"})
  - title: Missing replicas
    type: singlestat
    span: 2
    queries:
      - expr: sum(clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0))
  - title: Blocked Machines
    type: singlestat
    span: 2
    queries:
      - expr: sum(mapi_cloudscale_blocked{reason!~"queued|waiting"}) or 0 * max(mapi_cloudscale_leader)
  - title: Orphaned servers
    type: singlestat
    span: 2
    queries:
      - expr: sum(mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"})
  - title: Deleting for over 6 h
    type: singlestat
    span: 2
    unit: percentunit
    queries:
      - expr: max(mapi_cloudscale:old_deletions:ratio)
  - title: What blocks Machines
    type: table
    span: 6
    columns: [machineset, reason]
    value: Machines
    zeroWhile: mapi_cloudscale_objects
    queries:
      - expr: sum by (machineset, reason) (mapi_cloudscale_blocked)
  - title: Deletions under way
    type: table
    span: 6
    unit: s
    columns: [machine, blocked_by]
    value: Deleting for
    zeroWhile: mapi_cloudscale_objects
    queries:
      - expr: time() - min by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds)
