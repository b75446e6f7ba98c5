# Faults of Machines: one alert for each MachineSet and cause. The set is empty for a Machine outside any.
#
# The rules drop pod and instance, and look back five minutes, so that neither a restart nor the replacement of a
# Machine resets an alert. With "for: 10m", a fault must have lasted five minutes, and is reported after ten.
# An alert on slowness times one Machine, as a busy set always has some Machine on its way.
groups:
  - name: cloudscale-machines
    rules:
      # A Machine that is failed early is gone before a scrape. The counter still sees it, and seven minutes bridge the
      # autoscaler's first pause.
      - alert: CloudscaleQuotaExceeded
        expr: |
          max by (namespace, machineset) (
            max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m])
            or increase(mapi_cloudscale_scale_failures_total{reason="quota"}[7m]) > 0
          )
          or ${haltedBy `max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m])`}
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} is refused for cloud quota or capacity.
          description: >-
            cloudscale.ch refuses to create a server for a Machine ${ofSet}. The provider keeps trying, and fails a
            Machine that is still without a server after 100 minutes. If this has halted a rollout, resume it afterwards.

      # A health check replaces a failed Machine faster than it is scraped; the counter still sees it.
      - alert: CloudscaleInvalidSpec
        expr: |
          max by (namespace, machineset) (
            max_over_time(mapi_cloudscale_blocked{reason="invalid_spec"}[5m])
            or max_over_time(mapi_cloudscale_machines_with_invalid_spec[5m])
            or increase(mapi_cloudscale_scale_failures_total{reason="invalid_spec"}[7m]) > 0
          )
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} has an invalid providerSpec.
          description: >-
            New Machines ${ofSet} with this providerSpec fail; running ones are left as
            they are. The Machine's InvalidSpec event names the field.

      - alert: CloudscaleUserDataInvalid
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="user_data"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: The user data of a Machine ${ofSet} cannot be rendered.
          description: >-
            The Jsonnet in the user data Secret of a Machine ${ofSet} fails or exceeds a limit, so no
            server is created. Creates resume once the Secret is corrected.

      - alert: CloudscaleSecretMissing
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="secret_missing"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A Secret that a Machine ${ofSet} needs is missing.
          description: >-
            The token or user data Secret of a Machine ${ofSet} does not exist, or lacks its key.
            Running Machines are safe; creates and deletes wait.

      - alert: CloudscaleOwnershipConflict
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="ownership"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} conflicts with a server that is not provably its own.
          description: >-
            A server has the name, or is named by the providerID, of a Machine ${ofSet},
            and nothing proves that it is that Machine's. The provider touches neither until a person decides.

      - alert: CloudscaleControlPlaneRefused
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="control_plane"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: The provider refuses to create or delete a control-plane Machine ${ofSet}.
          description: >-
            A Machine ${ofSet} is control plane and is being deleted or has no server.
            Nothing was drained, created or deleted; it stays so until a person acts.

      - alert: CloudscaleServerMissing
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="server_missing"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A server ${ofSet} no longer exists.
          description: >-
            A server ${ofSet} was deleted, and not by the provider. Its Machine never gets
            another, and no health check has replaced it.

      - alert: CloudscaleServerNotRunning
        expr: max by (namespace, machineset, state) (max_over_time(mapi_cloudscale_servers_not_running[5m]))
        labels: {severity: warning}
        annotations:
          summary: A server ${ofSet} is {{ $labels.state }}.
          description: >-
            A server ${ofSet} is in the state {{ $labels.state }}. Nobody asked the
            provider for that, and no health check has had it repaired or replaced.

      - alert: CloudscaleMachineFailed
        expr: max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{reason=~"too_late|unknown"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} has failed ({{ $labels.reason }}).
          description: >-
            A Machine ${ofSet} waited too long for a server (too_late), or was failed by
            another provider (unknown). It counts as a replica and never recovers: delete it.

      # Every class that is not routine and has no alert of its own. One lost answer blocks for the five minutes of
      # the settle window, and must not fire this.
      - alert: CloudscaleMachineBlocked
        expr: |
          max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{
            reason!~"quota|invalid_spec|user_data|secret_missing|ownership|control_plane|server_missing|too_late|unknown",
            reason!~"cloud_unavailable|throttled|credentials|project_unverified|breaker|frozen",
            reason!~"conflict|queued|waiting|volumes_attached"
          }[5m]))
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} is blocked ({{ $labels.reason }}).
          description: >-
            The provider cannot go on with a Machine ${ofSet}, for the reason
            {{ $labels.reason }}. The Machine's condition CloudReconciled quotes the cause.

      - alert: CloudscaleProvisioningStuck
        expr: |
          time() - min by (namespace, machineset, step) (
            mapi_cloudscale_oldest_step_timestamp_seconds{step=~"no_phase|waiting_to_create|create_call|server_start"}
          ) > ${seconds .age}
        labels: {severity: warning}
        annotations:
          summary: A new Machine ${ofSet} is stuck in the step {{ $labels.step }}.
          description: >-
            A Machine ${ofSet} has been in the step {{ $labels.step }} for {{ $value | humanizeDuration }}, and the
            provider has met no error that explains it.

      # A health check removes the Machine before it is old enough, so its outcome counts too. While the nodelink
      # controller is down, no Node is seen to join.
      - alert: CloudscaleNodeNotJoining
        expr: |
          (
            time() - min by (namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="joining"})
              > ${seconds .age}
            or ${outcomes "never_joined" .window} >= ${.count}
            or ${haltedBy (print `time() - last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="joining"}[2m]) > ` (seconds .age))}
          )
          unless on (namespace) mapi_cloudscale_companions_healthy{check="available"} == 0
        labels: {severity: warning}
        annotations:
          summary: A server ${ofSet} runs, but its Node does not join.
          description: >-
            A server ${ofSet} has run for over ${words .age} without a Node, or was removed for that. The usual causes
            are its Ignition config, its network and a pending certificate request.

      # A health check may remove a Node that joined early so soon that its Machine counts as cancelled.
      - alert: CloudscaleNodeNeverReady
        expr: |
          time() - min by (namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"})
            > ${seconds .age}
          or ${outcomes "never_ready" .window} >= ${.count}
          or ${outcomes "cancelled" "3m"} >= ${.count}
            and ${added `mapi_cloudscale_machine_removals_total{reason="remediation"}` "3m"} > 0
            and on (namespace, machineset) last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"}[4m])
          or ${haltedBy (print `time() - last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"}[2m]) > ` (seconds .age))}
        labels: {severity: warning}
        annotations:
          summary: A new Node ${ofSet} joins, but does not become and stay Ready.
          description: >-
            A Node ${ofSet} has not settled as Ready ${words .age} after it joined, or was removed for that. A
            replacement is likely to fail in the same way. The usual causes are the network plugin and the image registry.

      # The net for failures that repeat: many remediations that leave the set short, or a few that are spread in time,
      # as with Nodes that work for a moment. A count that was mistyped and corrected is neither.
      - alert: CloudscaleReplacementTreadmill
        expr: |
          ${- $removed := `mapi_cloudscale_machine_removals_total{reason="remediation"}` -}
          (
            ${added $removed .window} >= ${.count}
            and
              max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
              > max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m]))
            or count_over_time((
              ${added $removed "10m"} > 0
              or ${outcomes failures "10m"} > 0
            )[${.longWindow}:10m]) >= ${.count}
          )
          ${unlessReported .longWindow}
        labels: {severity: warning}
        annotations:
          summary: Machines ${ofSet} are replaced again and again.
          description: >-
            Machines ${ofSet} keep being removed before their Node is Ready, or keep being remediated. Each replacement
            is likely to fail in the same way.

      # The net for every other cause: one Node that stays down, or a set that stays short while no Node is down and
      # none arrives. A server that was asked to stop, reboot or resize is not missing.
      - alert: CloudscaleMachineSetDegraded
        expr: |
          time() - min by (namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="down"})
            > ${seconds .age}
          or min_over_time((
            max by (namespace, machineset) (mapi_cloudscale_machineset_desired_replicas)
            - max by (namespace, machineset) (mapi_cloudscale_machineset_ready_replicas)
            - (
              sum by (namespace, machineset) (
                max without (instance, pod) (mapi_cloudscale_server_operations_in_progress{kind!="repair"})
              )
              or 0 * max by (namespace, machineset) (mapi_cloudscale_machineset_desired_replicas)
            )
          )[${.age}:1m]) > 0
          and on (namespace, machineset) last_over_time(mapi_cloudscale_machineset_desired_replicas[5m] offset ${.age})
          unless on (namespace, machineset) last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="down"}[${.age}])
          unless ${outcomes "ready" .age} > 0
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} has had no Ready Node for ${words .age}.
          description: >-
            For over ${words .age}, a Node ${ofSet} has not been Ready, or a Machine that should exist has not come.
            If no other alert names the cause, look at the Node's conditions, and at whether the MachineSet controller runs.

      - alert: CloudscaleDeletionStuck
        expr: |
          time() - min by (namespace, machineset, step) (
            mapi_cloudscale_oldest_step_timestamp_seconds{step=~"pre_drain_hook|drain|pre_terminate_hook|cloud_delete|finalizer"}
          ) > ${seconds .age}
        labels: {severity: warning}
        annotations:
          summary: The deletion of a Machine ${ofSet} is stuck in the step {{ $labels.step }}.
          description: >-
            A deleting Machine ${ofSet} has been in the step {{ $labels.step }} for {{ $value | humanizeDuration }}.

      - alert: MachineWithOldDeletionTimestamp
        expr: |
          time() - min by (namespace, machineset, machine) (min_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds[5m]))
          > ${seconds .age}
        labels: {severity: warning}
        annotations:
          summary: Machine {{ $labels.machine }} has been deleting for over ${words .age}.
          description: >-
            Machine {{ $labels.machine }} ${ofSet} has been deleting for {{ $value |
            humanizeDuration }}. Its server may still be running and billed.

      - alert: CloudscaleManyOldDeletions
        expr: |
          max by (namespace) (max_over_time(mapi_cloudscale_machines_old_deletion_timestamp[5m]))
          / (max by (namespace) (last_over_time(mapi_cloudscale_objects{kind="Machine"}[5m])) > 0) >= ${.ratio}
        labels: {severity: warning}
        annotations:
          summary: A large share of all Machines has been deleting for hours.
          description: >-
            {{ $value | humanizePercentage }} of the Machines have been deleting for longer than
            -old-deletion-threshold. They most likely share one cause.

      # Newer autoscalers remove failed Machines by a path that their own counter misses. A scale-down by hand is no
      # cleanup.
      - alert: ClusterAutoscalerExcessiveSilentNodeCleanup
        expr: |
          (
            round(sum by (namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[${.window}]))) >= ${.count}
            or sum by (namespace) (
              ${added "mapi_cloudscale_failed_machine_cleanups_total" .window}
              - ${added `mapi_cloudscale_machine_removals_total{reason=~"scale_down|set_deleted"}` .window} > 0
              and on (namespace, machineset) last_over_time(mapi_cloudscale_machineset_info{autoscaled="true"}[5m])
            ) >= ${.count}
          )
          unless on (namespace) ${fired "setCause" .window}
          unless on (namespace) ${fired "clusterCause" .window}
        labels: {severity: warning}
        annotations:
          summary: The autoscaler keeps removing Machines that never became Nodes.
          description: >-
            {{ $value }} Machines of autoscaled MachineSets were removed within ${words .window} without ever having had
            a Node. Scale-ups fail, and the evidence goes with each Machine.
