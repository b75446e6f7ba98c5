# OpenShift ships alerts under these names, so only the component stock-alerts holds them. The first two use the
# provider's own metrics, as a cluster without OpenShift's rules lacks its operator's metrics too.
groups:
  - name: cloudscale-stock
    rules:
      - alert: MachineWithoutValidNode
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines_without_node[5m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has a Machine without a valid Node.
          description: >-
            For an hour, MachineSet {{ $labels.machineset }} has had a Machine whose Node never joined or no longer
            exists.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithoutValidNode.md

      - alert: MachineWithNoRunningPhase
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines{phase!~"Running|Deleting"}[5m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has a Machine that is not Running.
          description: >-
            For an hour, MachineSet {{ $labels.machineset }} has had a Machine that is Provisioning, Provisioned, Failed
            or without a phase.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithNoRunningPhase.md

      - alert: MachineHealthCheckUnterminatedShortCircuit
        expr: max by (namespace, name) (max_over_time(mapi_machinehealthcheck_short_circuit[5m])) == 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: MachineHealthCheck {{ $labels.name }} has been short-circuited for a day.
          description: >-
            More Machines are unhealthy than maxUnhealthy of MachineHealthCheck {{ $labels.name }} allows, so it has
            replaced none for 24 hours.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineHealthCheckUnterminatedShortCircuit.md

      - alert: ClusterAutoscalerUnableToScaleCPULimitReached
        expr: |
          sum by (namespace) (
            increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}[15m])
          ) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The autoscaler cannot add Nodes within its CPU cores limit.
          description: >-
            Pods are pending, and another Node would take the cluster past the ClusterAutoscaler's limit on CPU cores.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleCPULimitReached.md

      - alert: ClusterAutoscalerUnableToScaleMemoryLimitReached
        expr: |
          sum by (namespace) (
            increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}[15m])
          ) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The autoscaler cannot add Nodes within its memory limit.
          description: >-
            Pods are pending, and another Node would take the cluster past the ClusterAutoscaler's limit on memory.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerUnableToScaleMemoryLimitReached.md
