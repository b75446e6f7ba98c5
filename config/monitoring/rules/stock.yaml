# OpenShift ships alerts under these names, so only the component stock-alerts holds them. The first two use the
# provider's own metrics, as a cluster without OpenShift's rules lacks its operator's metrics too.
groups:
  - name: cloudscale-stock
    rules:
      # In both, each Machine that becomes Ready starts the wait anew: a growing set always has one on its way.
      - alert: MachineWithoutValidNode
        expr: |
          max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines_without_node[5m])) > 0
          unless ${outcomes "ready" "5m"} > 0
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} has no valid Node.
          description: For ${words .for}, there has been a Machine ${ofSet} whose Node never joined or no longer exists.

      - alert: MachineWithNoRunningPhase
        expr: |
          max by (namespace, machineset) (max_over_time(mapi_cloudscale_machines{phase!~"Running|Deleting"}[5m])) > 0
          unless ${outcomes "ready" "5m"} > 0
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} is not Running.
          description: >-
            For ${words .for}, there has been a Machine ${ofSet} that is Provisioning, Provisioned, Failed or without a
            phase.

      - alert: MachineHealthCheckUnterminatedShortCircuit
        expr: max by (namespace, name) (max_over_time(mapi_machinehealthcheck_short_circuit[5m])) == 1
        labels: {severity: warning}
        annotations:
          summary: MachineHealthCheck {{ $labels.name }} has been short-circuited for ${words .for}.
          description: >-
            More Machines are unhealthy than maxUnhealthy of MachineHealthCheck {{ $labels.name }} allows, so it has
            replaced none for ${words .for}.

      - alert: ClusterAutoscalerUnableToScaleCPULimitReached
        expr: |
          sum by (namespace) (
            increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="CpuResourceLimit"}[${.window}])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: The autoscaler cannot add Nodes within its CPU cores limit.
          description: >-
            Pods are pending, and another Node would take the cluster past the ClusterAutoscaler's limit on CPU cores.

      - alert: ClusterAutoscalerUnableToScaleMemoryLimitReached
        expr: |
          sum by (namespace) (
            increase(cluster_autoscaler_skipped_scale_events_count{direction="up", reason="MemoryResourceLimit"}[${.window}])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: The autoscaler cannot add Nodes within its memory limit.
          description: >-
            Pods are pending, and another Node would take the cluster past the ClusterAutoscaler's limit on memory.
