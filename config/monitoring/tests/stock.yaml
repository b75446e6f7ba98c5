rule_files: [../rules/stock.yaml]
evaluation_interval: 1m
tests:
  - name: a Node is gone
    input_series:
      - series: 'mapi_cloudscale_machines_without_node{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: 0 0 1x70 0x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="MachineWithoutValidNode"}', exp_samples: []}
      - {eval_time: 61m, expr: 'ALERTS{alertname="MachineWithoutValidNode"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithoutValidNode", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 62m, expr: 'ALERTS{alertname="MachineWithoutValidNode"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithoutValidNode", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 79m, expr: 'ALERTS{alertname="MachineWithoutValidNode"}', exp_samples: []}

  - name: a Machine has no phase
    input_series:
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: _ _ 1x70 stale
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="app", phase="Running"}'
        values: 2x80
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="app", phase="Deleting"}'
        values: 1x80
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="MachineWithNoRunningPhase"}', exp_samples: []}
      - {eval_time: 61m, expr: 'ALERTS{alertname="MachineWithNoRunningPhase"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithNoRunningPhase", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 62m, expr: 'ALERTS{alertname="MachineWithNoRunningPhase"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithNoRunningPhase", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 79m, expr: 'ALERTS{alertname="MachineWithNoRunningPhase"}', exp_samples: []}

  - name: a short circuit lasts a day
    input_series:
      - series: 'mapi_machinehealthcheck_short_circuit{namespace="openshift-machine-api", pod="a", name="app"}'
        values: 0 0 1x1450 0x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit"}', exp_samples: []}
      - {eval_time: 24h1m, expr: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit", alertstate="pending", namespace="openshift-machine-api", name="app", severity="warning"}'}]}
      - {eval_time: 24h2m, expr: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit", alertstate="firing", namespace="openshift-machine-api", name="app", severity="warning"}'}]}
      - {eval_time: 24h20m, expr: 'ALERTS{alertname="MachineHealthCheckUnterminatedShortCircuit"}', exp_samples: []}

  - name: the CPU limit is reached
    input_series:
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="up", reason="CpuResourceLimit"}'
        values: 0x4 6+6x25 156x20
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="down", reason="CpuResourceLimit"}'
        values: 0+6x50
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached"}', exp_samples: []}
      - {eval_time: 19m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached", alertstate="pending", namespace="openshift-machine-api", severity="info"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached", alertstate="firing", namespace="openshift-machine-api", severity="info"}'}]}
      - {eval_time: 46m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleCPULimitReached"}', exp_samples: []}

  - name: the Memory limit is reached
    input_series:
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="up", reason="MemoryResourceLimit"}'
        values: 0x4 6+6x25 156x20
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="down", reason="MemoryResourceLimit"}'
        values: 0+6x50
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached"}', exp_samples: []}
      - {eval_time: 19m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached", alertstate="pending", namespace="openshift-machine-api", severity="info"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached", alertstate="firing", namespace="openshift-machine-api", severity="info"}'}]}
      - {eval_time: 46m, expr: 'ALERTS{alertname="ClusterAutoscalerUnableToScaleMemoryLimitReached"}', exp_samples: []}
