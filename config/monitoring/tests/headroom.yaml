rule_files: [../rules/headroom.yaml]
evaluation_interval: 5m
tests:
  - name: use passes nine tenths, and the quota is raised
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 400x11 600x5
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 360x3 364x13
      - series: 'mapi_cloudscale_quota_per_machine{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 4x17
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="pending", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 60m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}

  - name: a small quota has room for one more Machine, and then for none
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 64x8
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 48x3 52x4
      - series: 'mapi_cloudscale_quota_per_machine{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 16x8
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}

  - name: a quota of zero that nothing needs
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="a", resource="gpus"}'
        values: 0x6
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="a", resource="gpus"}'
        values: 0x6
      - series: 'mapi_cloudscale_quota_per_machine{namespace="openshift-machine-api", pod="a", resource="gpus"}'
        values: 0x6
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}

  - name: an autoscaler peaks from 9 to 17 on Thursday, Friday and Monday, and never again
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 400x2400
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 200x107 380x95 200x83 200x107 380x95 200x83 200x575 200x107 380x95 200x83 200x960
    promql_expr_test:
      - {eval_time: 8h, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}
      # It fires at every evaluation from Thursday to the end of Monday's peak.
      - {eval_time: 113h, expr: 'count_over_time(ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing"}[103h1m])', exp_samples: [
          {value: 1237, labels: '{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 184h, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 186h, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}

  - name: the provider restarts under another name, and then the quota is no longer declared
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 400x5 stale
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="a", resource="vcpus"}'
        values: 390x5 stale
      - series: 'mapi_cloudscale_quota_limit{namespace="openshift-machine-api", pod="b", resource="vcpus"}'
        values: _x7 400x3 stale
      - series: 'mapi_cloudscale_quota_used{namespace="openshift-machine-api", pod="b", resource="vcpus"}'
        values: _x9 300x1 stale
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 40m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 50m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaLow", alertstate="firing", namespace="openshift-machine-api", resource="vcpus", severity="warning"}'}]}
      - {eval_time: 70m, expr: 'ALERTS{alertname="CloudscaleQuotaLow"}', exp_samples: []}

  - name: a price is mistyped, and corrected
    interval: 5m
    input_series:
      - series: 'mapi_cloudscale_cost_settings_valid{namespace="openshift-machine-api", pod="a", key="prices"}'
        values: 1x1 0x3 1x3
      - series: 'mapi_cloudscale_cost_settings_valid{namespace="openshift-machine-api", pod="a", key="quota"}'
        values: 1x9
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname="CloudscaleCostSettingsInvalid"}', exp_samples: []}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleCostSettingsInvalid"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCostSettingsInvalid", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleCostSettingsInvalid"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCostSettingsInvalid", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleCostSettingsInvalid"}', exp_samples: []}
