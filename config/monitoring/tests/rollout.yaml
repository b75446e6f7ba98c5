rule_files: [../rules/rollout.yaml]
evaluation_interval: 1m
tests:
  - name: a template is edited and nobody replaces the Machines
    input_series:
      - series: 'mapi_cloudscale_machineset_outdated_machines{namespace="openshift-machine-api", machineset="app"}'
        values: 0 0 3x1450 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMachinesOutdated"}', exp_samples: []}
      - {eval_time: 23h, expr: 'ALERTS{alertname="CloudscaleMachinesOutdated"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachinesOutdated", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="info"}'}]}
      - {eval_time: 24h5m, expr: 'ALERTS{alertname="CloudscaleMachinesOutdated"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachinesOutdated", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="info"}'}]}
      - {eval_time: 24h25m, expr: 'ALERTS{alertname="CloudscaleMachinesOutdated"}', exp_samples: []}

  - name: outdated Machines wait for a weekly window
    input_series:
      - series: 'mapi_cloudscale_machineset_outdated_machines{namespace="openshift-machine-api", machineset="app"}'
        values: 3x30
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="OutsideWindow"}'
        values: 1x30
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleMachinesOutdated"}', exp_samples: []}

  - name: a new Machine fails
    input_series:
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Replacing"}'
        values: 1 1 stale
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Halted"}'
        values: _ _ 1x10 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleRolloutHalted"}', exp_samples: []}
      - {eval_time: 2m, expr: 'ALERTS{alertname="CloudscaleRolloutHalted"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutHalted", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleRolloutHalted"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutHalted", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleRolloutHalted"}', exp_samples: []}

  - name: an annotation is wrong
    input_series:
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="UpToDate"}'
        values: 1 1 stale
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Invalid"}'
        values: _ _ 1x15 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutBlocked", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutBlocked", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: []}

  - name: one step fails once
    input_series:
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Blocked"}'
        values: 1 stale
    promql_expr_test:
      - {eval_time: 3m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutBlocked", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleRolloutBlocked"}', exp_samples: []}

  - name: a rollout is paused with a Machine out of its set
    input_series:
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Paused"}'
        values: 1x200
      - series: 'mapi_cloudscale_rollout_taken_out_timestamp_seconds{namespace="openshift-machine-api", machineset="app"}'
        values: _ _ 120x190 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: []}
      - {eval_time: 3h, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutStalled", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 3h2m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutStalled", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 3h20m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: []}

  - name: a set never settles
    input_series:
      - series: 'mapi_cloudscale_rollout_state{namespace="openshift-machine-api", machineset="app", state="Waiting"}'
        values: 1x190
    promql_expr_test:
      - {eval_time: 3h1m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutStalled", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}

  - name: a long rollout that makes progress
    input_series:
      - series: 'mapi_cloudscale_rollout_taken_out_timestamp_seconds{namespace="openshift-machine-api", machineset="app"}'
        values: 120x240
      - series: 'mapi_cloudscale_rollout_steps_total{namespace="openshift-machine-api", machineset="app", step="replaced"}'
        values: 0x100 1x100 2x40
    promql_expr_test:
      - {eval_time: 103m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: []}
      - {eval_time: 3h10m, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutStalled", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 4h, expr: 'ALERTS{alertname="CloudscaleRolloutStalled"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleRolloutStalled", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
