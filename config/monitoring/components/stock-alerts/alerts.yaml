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
        description: For 1 hour, there has been a Machine {{ with $labels.machineset
          }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }} whose Node
          never joined or no longer exists.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithoutValidNode.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} has no valid Node.
      expr: |
        max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_machines_without_node[5m])) > 0
        unless round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"ready"}[5m]))) > 0
      for: 1h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: MachineWithNoRunningPhase
      annotations:
        description: For 1 hour, there has been a Machine {{ with $labels.machineset
          }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }} that is
          Provisioning, Provisioned, Failed or without a phase.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithNoRunningPhase.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} is not Running.
      expr: |
        max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_machines{phase!~"Running|Deleting"}[5m])) > 0
        unless round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"ready"}[5m]))) > 0
      for: 1h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: MachineHealthCheckUnterminatedShortCircuit
      annotations:
        description: More Machines are unhealthy than maxUnhealthy of MachineHealthCheck
          {{ $labels.name }} allows, so it has replaced none for 1 day.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineHealthCheckUnterminatedShortCircuit.md
        summary: MachineHealthCheck {{ $labels.name }} has been short-circuited for
          1 day.
      expr: max by (cluster, namespace, name) (max_over_time(mapi_machinehealthcheck_short_circuit[5m]))
        == 1
      for: 24h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: ClusterAutoscalerUnableToScaleCPULimitReached
      annotations:
        description: Pods are pending, and another Node would take the cluster past
          the ClusterAutoscaler's limit on CPU cores.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleCPULimitReached.md
        summary: The autoscaler cannot add Nodes within its CPU cores limit.
      expr: |
        sum by (cluster, namespace) (
          increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}[15m])
        ) > 0
      for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: info
    - alert: ClusterAutoscalerUnableToScaleMemoryLimitReached
      annotations:
        description: Pods are pending, and another Node would take the cluster past
          the ClusterAutoscaler's limit on memory.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleMemoryLimitReached.md
        summary: The autoscaler cannot add Nodes within its memory limit.
      expr: |
        sum by (cluster, namespace) (
          increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}[15m])
        ) > 0
      for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: info
