# Faults of Machines: one alert for each MachineSet and cause. The set is empty for a Machine outside any.
#
# The rules drop pod and instance, and look back five minutes, so that neither a restart nor the replacement of a
# Machine resets an alert. With "for: 10m", a fault must have lasted five minutes, and is reported after ten.
groups:
  - name: cloudscale-machines
    rules:
      - alert: CloudscaleQuotaExceeded
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} is out of cloud quota or capacity.
          description: >-
            cloudscale.ch refuses to create servers for MachineSet {{ $labels.machineset }}. The provider keeps trying,
            and fails a Machine that is still without a server after 100 minutes.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleQuotaExceeded.md

      # A health check replaces a failed Machine faster than it is scraped; the counter still sees it.
      - alert: CloudscaleInvalidSpec
        expr: |
          max by (namespace, machineset) (
            max_over_time(mapi_cloudscale_blocked{reason="invalid_spec"}[5m])
            or max_over_time(mapi_cloudscale_machines_with_invalid_spec[5m])
            or increase(mapi_cloudscale_scale_failures_total{reason="invalid_spec"}[5m]) > 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has Machines with an invalid providerSpec.
          description: >-
            New Machines of MachineSet {{ $labels.machineset }} with this providerSpec fail; running ones are left as
            they are. The Machine's InvalidSpec event names the field.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleInvalidSpec.md

      - alert: CloudscaleUserDataInvalid
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="user_data"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The user data of MachineSet {{ $labels.machineset }} cannot be rendered.
          description: >-
            The Jsonnet in the user data Secret of MachineSet {{ $labels.machineset }} fails or exceeds a limit, so no
            server is created. Creates resume once the Secret is corrected.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleUserDataInvalid.md

      - alert: CloudscaleSecretMissing
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="secret_missing"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Secret that MachineSet {{ $labels.machineset }} needs is missing.
          description: >-
            The token or user data Secret of MachineSet {{ $labels.machineset }} does not exist, or lacks its key.
            Running Machines are safe; creates and deletes wait.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleSecretMissing.md

      - alert: CloudscaleOwnershipConflict
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="ownership"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Machine of MachineSet {{ $labels.machineset }} conflicts with a server that is not provably its own.
          description: >-
            A server has the name, or is named by the providerID, of a Machine of MachineSet {{ $labels.machineset }},
            and nothing proves that it is that Machine's. The provider touches neither until a person decides.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleOwnershipConflict.md

      - alert: CloudscaleControlPlaneRefused
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="control_plane"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The provider refuses to create or delete a control-plane Machine of MachineSet {{ $labels.machineset }}.
          description: >-
            A Machine of MachineSet {{ $labels.machineset }} is control plane and is being deleted or has no server.
            Nothing was drained, created or deleted; it stays so until a person acts.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleControlPlaneRefused.md

      - alert: CloudscaleServerMissing
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="server_missing"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A server of MachineSet {{ $labels.machineset }} no longer exists.
          description: >-
            A server of MachineSet {{ $labels.machineset }} was deleted, and not by the provider. Its Machine never gets
            another, and no health check has replaced it.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerMissing.md

      - alert: CloudscaleServerNotRunning
        expr: max by (namespace, machineset, state) (max_over_time(mapi_cloudscale_servers_not_running[5m]))
        for: 12m
        labels: {severity: warning}
        annotations:
          summary: A server of MachineSet {{ $labels.machineset }} is {{ $labels.state }}.
          description: >-
            A server of MachineSet {{ $labels.machineset }} is in the state {{ $labels.state }}. Nobody asked the
            provider for that, and no health check has had it repaired or replaced.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerNotRunning.md

      - alert: CloudscaleMachineFailed
        expr: max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{reason=~"too_late|unknown"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has a failed Machine ({{ $labels.reason }}).
          description: >-
            A Machine of MachineSet {{ $labels.machineset }} waited too long for a server (too_late), or was failed by
            another provider (unknown). It counts as a replica and never recovers: delete it.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineFailed.md

      # Every class that is not routine and has no alert of its own. One lost answer blocks for the five minutes of
      # the settle window, and must not fire this.
      - alert: CloudscaleMachineBlocked
        expr: |
          max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{
            reason!~"quota|invalid_spec|user_data|secret_missing|ownership|control_plane|server_missing|too_late|unknown",
            reason!~"cloud_unavailable|throttled|credentials|project_unverified|breaker|frozen",
            reason!~"conflict|queued|waiting|volumes_attached"
          }[5m]))
        for: 13m
        labels: {severity: warning}
        annotations:
          summary: A Machine of MachineSet {{ $labels.machineset }} is blocked ({{ $labels.reason }}).
          description: >-
            The provider cannot go on with a Machine of MachineSet {{ $labels.machineset }}, for the reason
            {{ $labels.reason }}. The Machine's condition CloudReconciled quotes the cause.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineBlocked.md

      # The subquery keeps the age as it was last seen, so that a step which ended in time does not go on ageing.
      - alert: CloudscaleProvisioningStuck
        expr: |
          max_over_time((
            time() - min by (namespace, machineset, step) (mapi_cloudscale_oldest_step_timestamp_seconds{step=~"no_phase|waiting_to_create|create_call|server_start"})
          )[5m:1m]) > 12 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A new Machine of MachineSet {{ $labels.machineset }} is stuck in the step {{ $labels.step }}.
          description: >-
            A Machine of MachineSet {{ $labels.machineset }} has been in the step {{ $labels.step }} for {{ $value |
            humanizeDuration }}, and the provider has met no error that explains it.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProvisioningStuck.md

      - alert: CloudscaleNodeNotJoining
        expr: |
          max_over_time((
            time() - min by (namespace, machineset) (mapi_cloudscale_oldest_step_timestamp_seconds{step="node_join"})
          )[5m:1m]) > 12 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A server of MachineSet {{ $labels.machineset }} runs, but its Node does not join.
          description: >-
            A server of MachineSet {{ $labels.machineset }} has been running for {{ $value | humanizeDuration }} without
            a Node. The usual causes are its Ignition config, its network and a pending certificate request.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeNotJoining.md

      - alert: CloudscaleReplacementTreadmill
        expr: |
          round(sum by (namespace, machineset) (increase(mapi_cloudscale_failed_machine_cleanups_total[45m]))) >= 3
          and
            max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
            > max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m]))
        for: 4m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} keeps replacing Machines that never get a Node.
          description: >-
            {{ $value }} Machines of MachineSet {{ $labels.machineset }} were deleted within 45 minutes without ever
            having had a Node, and the set is still short. Each replacement is likely to fail in the same way.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleReplacementTreadmill.md

      # The net for every other cause. A set whose working Machines are being replaced one by one is short all the
      # while, and is left alone.
      - alert: CloudscaleMachineSetDegraded
        expr: |
          max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
            - max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m])) > 0
          unless
            max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
              - max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m]))
            <= sum by (namespace, machineset) (mapi_cloudscale_server_operations_in_progress{kind!="repair"})
          unless
            round(sum by (namespace, machineset) (increase(mapi_cloudscale_scale_events_total{direction="down"}[14m])))
            > round(sum by (namespace, machineset) (increase(mapi_cloudscale_failed_machine_cleanups_total[14m])))
        for: 14m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has fewer ready Machines than it should.
          description: >-
            MachineSet {{ $labels.machineset }} has been short of ready Machines for 14 minutes, at present by {{
            $value }}. If no other alert names the cause, a Node is not Ready or the MachineSet controller is not
            running.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineSetDegraded.md

      - alert: CloudscaleDeletionStuck
        expr: |
          max_over_time((
            time() - min by (namespace, machineset, step) (mapi_cloudscale_oldest_step_timestamp_seconds{step=~"pre_drain_hook|drain|pre_terminate_hook|cloud_delete|finalizer"})
          )[5m:1m]) > 13 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The deletion of a Machine of MachineSet {{ $labels.machineset }} is stuck in the step {{ $labels.step }}.
          description: >-
            A deleting Machine of MachineSet {{ $labels.machineset }} has been in the step {{ $labels.step }} for {{
            $value | humanizeDuration }}.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleDeletionStuck.md

      - alert: MachineWithOldDeletionTimestamp
        expr: |
          time() - min by (namespace, machineset, machine) (min_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds[5m]))
          > 6 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Machine {{ $labels.machine }} has been deleting for over 6 hours.
          description: >-
            Machine {{ $labels.machine }} of MachineSet {{ $labels.machineset }} has been deleting for {{ $value |
            humanizeDuration }}. Its server may still be running and billed.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithOldDeletionTimestamp.md

      - alert: CloudscaleManyOldDeletions
        expr: |
          max by (namespace) (max_over_time(mapi_cloudscale_machines_old_deletion_timestamp[5m]))
          / (max by (namespace) (last_over_time(mapi_cloudscale_objects{kind="Machine"}[5m])) > 0) >= 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A quarter or more of all Machines have been deleting for over 6 hours.
          description: >-
            {{ $value | humanizePercentage }} of the Machines have been deleting for longer than
            -old-deletion-threshold. They most likely share one cause.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleManyOldDeletions.md

      # Newer autoscalers remove failed Machines by a path that their own counter misses.
      - alert: ClusterAutoscalerExcessiveSilentNodeCleanup
        expr: |
          round(sum by (namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[1h]))) >= 3
          or round(sum by (namespace) (
            increase(mapi_cloudscale_failed_machine_cleanups_total[1h])
            and on (namespace, machineset) last_over_time(mapi_cloudscale_machineset_info{autoscaled="true"}[5m])
          )) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The autoscaler keeps removing Machines that never became Nodes.
          description: >-
            {{ $value }} Machines of autoscaled MachineSets were removed within an hour without ever having had a Node.
            Scale-ups fail, and the evidence goes with each Machine.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerExcessiveSilentNodeCleanup.md
