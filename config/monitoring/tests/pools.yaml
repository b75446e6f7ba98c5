rule_files: [../rules/pools.yaml]
evaluation_interval: 1m
tests:
  - name: a Machine is kept from its pool, across a restart
    input_series:
      - series: 'mapi_cloudscale_pool_machines{namespace="openshift-machine-api", pod="a", machineset="infra", state="blocked"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_pool_machines{namespace="openshift-machine-api", pod="b", machineset="infra", state="blocked"}'
        values: _x7 1x10 0x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscalePoolMembershipBlocked", alertstate="pending", namespace="openshift-machine-api", machineset="infra", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscalePoolMembershipBlocked", alertstate="firing", namespace="openshift-machine-api", machineset="infra", severity="warning"}'}]}
      - {eval_time: 37m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: []}

  - name: waiting for a Node, or a short fault, is no alert
    input_series:
      - series: 'mapi_cloudscale_pool_machines{namespace="openshift-machine-api", pod="a", machineset="infra", state="waiting"}'
        values: 1x30
      - series: 'mapi_cloudscale_pool_machines{namespace="openshift-machine-api", pod="a", machineset="infra", state="blocked"}'
        values: 0 1x3 0x26
    promql_expr_test:
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: []}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscalePoolMembershipBlocked"}', exp_samples: []}

  - name: a server with a floating IP is deleted
    input_series:
      - series: 'mapi_cloudscale_floating_ip_warnings_total{namespace="openshift-machine-api", pod="a"}'
        values: 0x4 1x30
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned"}', exp_samples: []}
      - {eval_time: 5m, expr: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 21m, expr: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned"}', exp_samples: []}

  - name: a restart is no deletion
    input_series:
      - series: 'mapi_cloudscale_floating_ip_warnings_total{namespace="openshift-machine-api", pod="a"}'
        values: 2x5 0x10
    promql_expr_test:
      - {eval_time: 8m, expr: 'ALERTS{alertname="CloudscaleFloatingIPAbandoned"}', exp_samples: []}

  - name: volumes stay attached, across a restart
    input_series:
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="storage", machine="storage-a", blocked_by="volumes"}'
        values: _x2 60x2 stale
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="storage", machine="storage-a", blocked_by="volumes"}'
        values: _x5 60x6 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: []}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleVolumesNotDetaching", alertstate="pending", namespace="openshift-machine-api", machineset="storage", severity="warning"}'}]}
      - {eval_time: 8m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleVolumesNotDetaching", alertstate="firing", namespace="openshift-machine-api", machineset="storage", severity="warning"}'}]}
      - {eval_time: 29m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: []}

  - name: volumes detach in time, while a hook holds another Machine
    input_series:
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="storage", machine="storage-a", blocked_by="volumes"}'
        values: 60x2 stale
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="storage", machine="storage-b", blocked_by="pre_drain_hook"}'
        values: 60x30
    promql_expr_test:
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: []}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleVolumesNotDetaching"}', exp_samples: []}
