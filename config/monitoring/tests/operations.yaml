rule_files: [../rules/operations.yaml]
evaluation_interval: 1m
tests:
  - name: a step lasts, and then a server stays stopped on purpose
    input_series:
      - series: 'mapi_cloudscale_server_operation_step_timestamp_seconds{namespace="openshift-machine-api", machineset="app", kind="stop", step="stopping"}'
        values: 0x40 stale
      - series: 'mapi_cloudscale_server_operation_step_timestamp_seconds{namespace="openshift-machine-api", machineset="app", kind="stop", step="stopped"}'
        values: _x41 2460x80
    promql_expr_test:
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: []}
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerOperationStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 36m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerOperationStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 125m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: []}

  - name: a reboot waits for its approval
    input_series:
      - series: 'mapi_cloudscale_server_operations_blocked{namespace="openshift-machine-api", machineset="app", reason="AwaitingApproval"}'
        values: 1x20
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerOperationStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleRepairFailed"}', exp_samples: []}

  - name: a Machine is beyond repair
    input_series:
      - series: 'mapi_cloudscale_server_operations_blocked{namespace="openshift-machine-api", machineset="app", reason="BeyondRepair"}'
        values: _ 1x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleRepairFailed"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRepairFailed", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 2m, expr: 'ALERTS{alertname="CloudscaleRepairFailed"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRepairFailed", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleServerOperationStuck"}', exp_samples: []}
