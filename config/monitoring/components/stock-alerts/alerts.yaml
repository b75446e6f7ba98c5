# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/component: alerts
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: machine-api-provider-cloudscale-stock-alerts
  namespace: openshift-machine-api
spec:
  groups:
  - name: cloudscale-stock
    rules:
    - alert: MachineWithoutValidNode
      annotations:
        description: For an hour, MachineSet {{ $labels.machineset }} has had a Machine
          whose Node never joined or no longer exists.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithoutValidNode.md
        summary: MachineSet {{ $labels.machineset }} has a Machine without a valid
          Node.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines_without_node[5m]))
        > 0
      for: 1h
      labels:
        severity: warning
    - alert: MachineWithNoRunningPhase
      annotations:
        description: For an hour, MachineSet {{ $labels.machineset }} has had a Machine
          that is Provisioning, Provisioned, Failed or without a phase.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithNoRunningPhase.md
        summary: MachineSet {{ $labels.machineset }} has a Machine that is not Running.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines{phase!~"Running|Deleting"}[5m]))
        > 0
      for: 1h
      labels:
        severity: warning
    - alert: MachineHealthCheckUnterminatedShortCircuit
      annotations:
        description: More Machines are unhealthy than maxUnhealthy of MachineHealthCheck
          {{ $labels.name }} allows, so it has replaced none for 24 hours.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineHealthCheckUnterminatedShortCircuit.md
        summary: MachineHealthCheck {{ $labels.name }} has been short-circuited for
          a day.
      expr: max by (namespace, name) (max_over_time(mapi_machinehealthcheck_short_circuit[5m]))
        == 1
      for: 24h
      labels:
        severity: warning
    - alert: ClusterAutoscalerUnableToScaleCPULimitReached
      annotations:
        description: Pods are pending, and another Node would take the cluster past
          the ClusterAutoscaler's limit on CPU cores.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleCPULimitReached.md
        summary: The autoscaler cannot add Nodes within its CPU cores limit.
      expr: |
        sum by (namespace) (
          increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}[15m])
        ) > 0
      for: 15m
      labels:
        severity: info
    - alert: ClusterAutoscalerUnableToScaleMemoryLimitReached
      annotations:
        description: Pods are pending, and another Node would take the cluster past
          the ClusterAutoscaler's limit on memory.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleMemoryLimitReached.md
        summary: The autoscaler cannot add Nodes within its memory limit.
      expr: |
        sum by (namespace) (
          increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}[15m])
        ) > 0
      for: 15m
      labels:
        severity: info
