rule_files: [../rules/templatesync.yaml]
evaluation_interval: 1m
tests:
  - name: a change waits, and then needs a person
    input_series:
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="InSync"}'
        values: 1 1 stale
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="Waiting"}'
        values: _ _ 1x30 stale
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="Blocked"}'
        values: _x33 1x40 stale
      - series: 'mapi_cloudscale_template_sync_updates_total{namespace="openshift-machine-api", machineset="app", object="machine"}'
        values: 0x90
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: []}
      - {eval_time: 61m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleTemplateSyncStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 62m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleTemplateSyncStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 85m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: []}

  - name: an annotation is wrong
    input_series:
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="Invalid"}'
        values: 1x70
    promql_expr_test:
      - {eval_time: 65m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleTemplateSyncStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}

  - name: a Machine is tainted every 40 minutes
    input_series:
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="Waiting"}'
        values: 1x120
      - series: 'mapi_cloudscale_template_sync_updates_total{namespace="openshift-machine-api", machineset="app", object="machine"}'
        values: 0x39 1x39 2x39
    promql_expr_test:
      - {eval_time: 42m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: []}
      - {eval_time: 75m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleTemplateSyncStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 115m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleTemplateSyncStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}

  - name: Nodes settle for long
    input_series:
      - series: 'mapi_cloudscale_template_sync_state{namespace="openshift-machine-api", machineset="app", state="Syncing"}'
        values: 1x70
      - series: 'mapi_cloudscale_template_sync_updates_total{namespace="openshift-machine-api", machineset="app", object="machine"}'
        values: 0x70
    promql_expr_test:
      - {eval_time: 65m, expr: 'ALERTS{alertname="CloudscaleTemplateSyncStuck"}', exp_samples: []}
