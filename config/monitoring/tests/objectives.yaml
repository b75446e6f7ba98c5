rule_files: [../rules/objectives.yaml]
evaluation_interval: 1m
tests:
  - name: half of the Machines fail, on three occasions
    input_series:
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="refused"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="cancelled"}'
        values: 0+1x110
    promql_expr_test:
      - {eval_time: 89m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: []}
      - {eval_time: 90m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 95m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 100m, expr: 'mapi_cloudscale:provisioning_success:ratio7d', exp_samples: [
          {value: 0.5, labels: 'mapi_cloudscale:provisioning_success:ratio7d{namespace="openshift-machine-api"}'}]}

  - name: many Machines fail at once
    input_series:
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="refused"}'
        values: 0x9 20x100
    promql_expr_test:
      - {eval_time: 100m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: []}

  - name: three fail among hundreds
    input_series:
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0+2x110
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="refused"}'
        values: 0x9 1x29 2x29 3x40
    promql_expr_test:
      - {eval_time: 100m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: []}

  - name: another alert has reported the failures
    input_series:
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="refused"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'ALERTS{namespace="openshift-machine-api", alertname="CloudscaleQuotaExceeded", alertstate="firing", machineset="app"}'
        values: 1x110
    promql_expr_test:
      - {eval_time: 100m, expr: 'ALERTS{alertname="CloudscaleProvisioningSuccessBudgetBurn"}', exp_samples: []}

  - name: half of the Machines are slow
    input_series:
      - series: 'mapi_cloudscale_time_to_ready_seconds_count{namespace="openshift-machine-api", machineset="app"}'
        values: 0x9 2x29 4x29 6x40
      - series: 'mapi_cloudscale_time_to_ready_seconds_bucket{namespace="openshift-machine-api", machineset="app", le="600.0"}'
        values: 0x9 1x29 2x29 3x40
    promql_expr_test:
      - {eval_time: 89m, expr: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn"}', exp_samples: []}
      - {eval_time: 90m, expr: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 95m, expr: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 100m, expr: 'mapi_cloudscale:provisioning_in_time:ratio7d', exp_samples: [
          {value: 0.5, labels: 'mapi_cloudscale:provisioning_in_time:ratio7d{namespace="openshift-machine-api"}'}]}

  - name: all are in time, as Prometheus 2 stores it
    input_series:
      - series: 'mapi_cloudscale_time_to_ready_seconds_count{namespace="openshift-machine-api", machineset="app"}'
        values: 0x9 1x29 2x29 3x40
      - series: 'mapi_cloudscale_time_to_ready_seconds_bucket{namespace="openshift-machine-api", machineset="app", le="600"}'
        values: 0x9 1x29 2x29 3x40
    promql_expr_test:
      - {eval_time: 100m, expr: 'ALERTS{alertname="CloudscaleProvisioningTimeBudgetBurn"}', exp_samples: []}
      - {eval_time: 100m, expr: 'mapi_cloudscale:provisioning_in_time:ratio7d', exp_samples: [
          {value: 1, labels: 'mapi_cloudscale:provisioning_in_time:ratio7d{namespace="openshift-machine-api"}'}]}
