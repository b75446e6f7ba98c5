rule_files: [../rules/readiness.yaml]
evaluation_interval: 1m
tests:
  - name: a broken set stays reported across a change of leader
    input_series:
      - series: 'mapi_cloudscale_machineset_preflight_problems{namespace="openshift-machine-api", pod="a", machineset="gpu", check="image"}'
        values: _ _ 1x4 stale
      - series: 'mapi_cloudscale_machineset_preflight_problems{namespace="openshift-machine-api", pod="b", machineset="gpu", check="image"}'
        values: _x8 1x7 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing", alertstate="pending", namespace="openshift-machine-api", severity="warning", machineset="gpu", check="image"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing", alertstate="firing", namespace="openshift-machine-api", severity="warning", machineset="gpu", check="image"}'}]}
      - {eval_time: 22m, expr: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing"}', exp_samples: []}

  - name: a typo that is mended at once
    input_series:
      - series: 'mapi_cloudscale_machineset_preflight_problems{namespace="openshift-machine-api", pod="a", machineset="gpu", check="image"}'
        values: 1 1 1 stale
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleMachineSetPreflightFailing"}', exp_samples: []}

  # The test's clock starts at 0, so an image of -31535430 turns a year old after nine and a half minutes.
  - name: an image turns a year old, stays reported across a change of leader, and is replaced
    input_series:
      - series: 'mapi_cloudscale_machineset_image_created_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: -31535430x30 stale
      - series: 'mapi_cloudscale_machineset_image_created_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="app"}'
        values: _x33 -31535430x46 4800x10
      - series: 'mapi_cloudscale_machineset_image_created_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="recent"}'
        values: -25920000x90
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleBootImageOld"}', exp_samples: []}
      - {eval_time: 69m, expr: 'ALERTS{alertname="CloudscaleBootImageOld"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleBootImageOld", alertstate="pending", namespace="openshift-machine-api", severity="info", machineset="app"}'}]}
      - {eval_time: 70m, expr: 'ALERTS{alertname="CloudscaleBootImageOld"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleBootImageOld", alertstate="firing", namespace="openshift-machine-api", severity="info", machineset="app"}'}]}
      - {eval_time: 81m, expr: 'ALERTS{alertname="CloudscaleBootImageOld"}', exp_samples: []}

  - name: Machines stay left behind across a change of leader, and a short relabelling passes
    input_series:
      - series: 'mapi_cloudscale_machineset_left_behind_machines{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: _ _ 2x4 stale
      - series: 'mapi_cloudscale_machineset_left_behind_machines{namespace="openshift-machine-api", pod="b", machineset="app"}'
        values: _x8 2x12 stale
      - series: 'mapi_cloudscale_machineset_left_behind_machines{namespace="openshift-machine-api", pod="a", machineset="relabelled"}'
        values: _ _ 1 1 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMachinesLeftBehind"}', exp_samples: []}
      - {eval_time: 16m, expr: 'ALERTS{alertname="CloudscaleMachinesLeftBehind"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachinesLeftBehind", alertstate="pending", namespace="openshift-machine-api", severity="warning", machineset="app"}'}]}
      - {eval_time: 17m, expr: 'ALERTS{alertname="CloudscaleMachinesLeftBehind"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachinesLeftBehind", alertstate="firing", namespace="openshift-machine-api", severity="warning", machineset="app"}'}]}
      - {eval_time: 27m, expr: 'ALERTS{alertname="CloudscaleMachinesLeftBehind"}', exp_samples: []}

  - name: the companions have no pod
    input_series:
      - series: 'mapi_cloudscale_companions_healthy{namespace="openshift-machine-api", pod="a", check="applied"}'
        values: 1x30
      - series: 'mapi_cloudscale_companions_healthy{namespace="openshift-machine-api", pod="a", check="available"}'
        values: 1 1 0x17 1x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy"}', exp_samples: []}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy", alertstate="pending", namespace="openshift-machine-api", severity="warning", check="available"}'}]}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy", alertstate="firing", namespace="openshift-machine-api", severity="warning", check="available"}'}]}
      - {eval_time: 39m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy"}', exp_samples: []}

  - name: their pod moves to another node
    input_series:
      - series: 'mapi_cloudscale_companions_healthy{namespace="openshift-machine-api", pod="a", check="available"}'
        values: 0x7 1x12
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnhealthy"}', exp_samples: []}

  - name: the companions' series vanish
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="a"}'
        values: 1x30
      - series: 'mapi_cloudscale_companions_healthy{namespace="openshift-machine-api", check="available"}'
        values: 1 1 stale _x17 1x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored"}', exp_samples: []}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 21m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored"}', exp_samples: []}

  - name: OpenShift has always run them itself
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="a"}'
        values: 1x30
      - series: 'up{namespace="openshift-machine-api", job="machine-api-provider-cloudscale", endpoint="mac-metrics"}'
        values: 1x30
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleCompanionsUnmonitored"}', exp_samples: []}
