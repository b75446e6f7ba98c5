# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/component: alerts
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: machine-api-provider-cloudscale-alerts
  namespace: openshift-machine-api
spec:
  groups:
  - name: cloudscale-host-exporters
    rules:
    - alert: CloudscaleHostExporterDown
      annotations:
        description: Prometheus has had no figures from host {{ $labels.node }} of
          MachineSet {{ $labels.machineset }} for 30 minutes. The exporter is not
          running, or a firewall or a certificate is in the way.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleHostExporterDown.md
        summary: The exporter on {{ $labels.node }} cannot be scraped.
      expr: max by (cluster, namespace, machineset, node) (label_replace(up{job="machine-host-exporter"},
        "node", "$1", "instance", "(.*)")) == 0
      for: 30m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleHostExporterMisconfigured
      annotations:
        description: MachineSet {{ $labels.machineset }} asks for its hosts to be
          scraped, and the provider cannot arrange it. The set's HostExporter condition
          gives the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleHostExporterMisconfigured.md
        summary: Prometheus is not told of every host of MachineSet {{ $labels.machineset
          }}.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_host_exporter_state{state!="Published"}[5m]))
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-headroom
    rules:
    - alert: CloudscaleQuotaLow
      annotations:
        description: 'Left of the quota for {{ $labels.resource }} at the peak of
          the last 3 days: {{ $value }}. That is below the reserve, or too little
          for one more Machine. All clusters of the project share the quota.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleQuotaLow.md
        summary: The project's quota for {{ $labels.resource }} is nearly used up.
      expr: |
        max by (cluster, namespace, resource) (last_over_time(mapi_cloudscale_quota_limit[15m]))
        - max by (cluster, namespace, resource) (max_over_time(mapi_cloudscale_quota_used[3d]))
        < max by (cluster, namespace, resource) (
          last_over_time(mapi_cloudscale_quota_limit[15m]) * 0.1
          or label_replace(last_over_time(mapi_cloudscale_quota_per_machine[15m]), "reserve", "machine", "", "")
        )
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleCostSettingsInvalid
      annotations:
        description: A key of ConfigMap machine-api-provider-cloudscale-cost is ignored.
          Without prices no cost is reported, and without a quota nothing warns before
          it runs out. The event InvalidCostSettings names the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCostSettingsInvalid.md
        summary: The declared prices or quota cannot be used.
      expr: min by (cluster, namespace) (last_over_time(mapi_cloudscale_cost_settings_valid[5m]))
        == 0
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-machines
    rules:
    - alert: CloudscaleQuotaExceeded
      annotations:
        description: cloudscale.ch refuses to create a server for a Machine {{ with
          $labels.machineset }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{
          end }}. The provider keeps trying, and fails a Machine that is still without
          a server after 100 minutes. If this has halted a rollout, resume it afterwards.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleQuotaExceeded.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} is refused for cloud quota or capacity.
      expr: |
        max by (cluster, namespace, machineset) (
          max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m])
          or increase(mapi_cloudscale_scale_failures_total{reason="quota"}[7m]) > 0
        )
        or (
          max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
          and max_over_time((
            max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
            and on (cluster, namespace, machineset) max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m])
          )[12h:1m])
        )
      for: 10m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleInvalidSpec
      annotations:
        description: New Machines {{ with $labels.machineset }}of MachineSet {{ .
          }}{{ else }}outside any MachineSet{{ end }} with this providerSpec fail;
          running ones are left as they are. The Machine's InvalidSpec event names
          the field.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleInvalidSpec.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} has an invalid providerSpec.
      expr: |
        max by (cluster, namespace, machineset) (
          max_over_time(mapi_cloudscale_blocked{reason="invalid_spec"}[5m])
          or max_over_time(mapi_cloudscale_machines_with_invalid_spec[5m])
          or increase(mapi_cloudscale_scale_failures_total{reason="invalid_spec"}[7m]) > 0
        )
      for: 10m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleUserDataInvalid
      annotations:
        description: The Jsonnet in the user data Secret of a Machine {{ with $labels.machineset
          }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }} fails or
          exceeds a limit, so no server is created. Creates resume once the Secret
          is corrected.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleUserDataInvalid.md
        summary: The user data of a Machine {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} cannot be rendered.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="user_data"}[5m]))
      for: 10m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleSecretMissing
      annotations:
        description: The token or user data Secret of a Machine {{ with $labels.machineset
          }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }} does not
          exist, or lacks its key. Running Machines are safe; creates and deletes
          wait.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleSecretMissing.md
        summary: A Secret that a Machine {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} needs is missing.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="secret_missing"}[5m]))
      for: 10m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleOwnershipConflict
      annotations:
        description: A server has the name, or is named by the providerID, of a Machine
          {{ with $labels.machineset }}of MachineSet {{ . }}{{ else }}outside any
          MachineSet{{ end }}, and nothing proves that it is that Machine's. The provider
          touches neither until a person decides.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleOwnershipConflict.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} conflicts with a server that is not provably
          its own.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="ownership"}[5m]))
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleControlPlaneRefused
      annotations:
        description: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} is control plane and is being deleted
          or has no server. Nothing was drained, created or deleted; it stays so until
          a person acts.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleControlPlaneRefused.md
        summary: The provider refuses to create or delete a control-plane Machine
          {{ with $labels.machineset }}of MachineSet {{ . }}{{ else }}outside any
          MachineSet{{ end }}.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="control_plane"}[5m]))
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleServerMissing
      annotations:
        description: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} was deleted, and not by the provider.
          Its Machine never gets another, and no health check has replaced it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerMissing.md
        summary: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} no longer exists.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="server_missing"}[5m]))
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleServerNotRunning
      annotations:
        description: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} is in the state {{ $labels.state
          }}. Nobody asked the provider for that, and no health check has had it repaired
          or replaced.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerNotRunning.md
        summary: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} is {{ $labels.state }}.
      expr: max by (cluster, namespace, machineset, state) (max_over_time(mapi_cloudscale_servers_not_running[5m]))
      for: 12m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleMachineFailed
      annotations:
        description: 'A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} waited too long for a server (too_late),
          or was failed by another provider (unknown). It counts as a replica and
          never recovers: delete it.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineFailed.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} has failed ({{ $labels.reason }}).
      expr: max by (cluster, namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{reason=~"too_late|unknown"}[5m]))
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleMachineBlocked
      annotations:
        description: The provider cannot go on with a Machine {{ with $labels.machineset
          }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }}, for the
          reason {{ $labels.reason }}. The Machine's condition CloudReconciled quotes
          the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineBlocked.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} is blocked ({{ $labels.reason }}).
      expr: |
        max by (cluster, namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{
          reason!~"quota|invalid_spec|user_data|secret_missing|ownership|control_plane|server_missing|too_late|unknown",
          reason!~"cloud_unavailable|throttled|credentials|project_unverified|breaker|frozen",
          reason!~"conflict|queued|waiting|volumes_attached"
        }[5m]))
      for: 13m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleProvisioningStuck
      annotations:
        description: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} has been in the step {{ $labels.step
          }} for {{ $value | humanizeDuration }}, and the provider has met no error
          that explains it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProvisioningStuck.md
        summary: A new Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} is stuck in the step {{ $labels.step
          }}.
      expr: |
        time() - min by (cluster, namespace, machineset, step) (
          mapi_cloudscale_oldest_step_timestamp_seconds{step=~"no_phase|waiting_to_create|create_call|server_start"}
        ) > 11 * 60
      for: 2m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleNodeNotJoining
      annotations:
        description: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} has run for over 11 minutes without
          a Node, or was removed for that. The usual causes are its Ignition config,
          its network and a pending certificate request.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeNotJoining.md
        summary: A server {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} runs, but its Node does not join.
      expr: |
        (
          time() - min by (cluster, namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="joining"})
            > 11 * 60
          or round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"never_joined"}[15m]))) >= 1
          or (
          max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
          and max_over_time((
            max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
            and on (cluster, namespace, machineset) time() - last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="joining"}[2m]) > 11 * 60
          )[12h:1m])
        )
        )
        unless on (cluster, namespace) mapi_cloudscale_companions_healthy{check="available"} == 0
      for: 1m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleNodeNeverReady
      annotations:
        description: A Node {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} has not settled as Ready 11 minutes after
          it joined, or was removed for that. A replacement is likely to fail in the
          same way. The usual causes are the network plugin and the image registry.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeNeverReady.md
        summary: A new Node {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} joins, but does not become and stay Ready.
      expr: |
        time() - min by (cluster, namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"})
          > 11 * 60
        or round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"never_ready"}[15m]))) >= 1
        or round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"cancelled"}[3m]))) >= 1
          and round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_removals_total{reason="remediation"}[3m]))) > 0
          and on (cluster, namespace, machineset) last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"}[4m])
        or (
          max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
          and max_over_time((
            max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
            and on (cluster, namespace, machineset) time() - last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="starting"}[2m]) > 11 * 60
          )[12h:1m])
        )
      for: 1m
      keep_firing_for: 35m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleReplacementTreadmill
      annotations:
        description: Machines {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} keep being removed before their Node
          is Ready, or keep being remediated. Each replacement is likely to fail in
          the same way.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleReplacementTreadmill.md
        summary: Machines {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} are replaced again and again.
      expr: |
        (
          round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_removals_total{reason="remediation"}[45m]))) >= 3
          and
            max by (cluster, namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
            > max by (cluster, namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m]))
          or count_over_time((
            round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_removals_total{reason="remediation"}[10m]))) > 0
            or round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[10m]))) > 0
          )[2h:10m]) >= 3
        )
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[2h])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[2h])
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleMachineSetDegraded
      annotations:
        description: For over 30 minutes, a Node {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} has not been Ready, or
          a Machine that should exist has not come. If no other alert names the cause,
          look at the Node's conditions, and at whether the MachineSet controller
          runs.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineSetDegraded.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} has had no Ready Node for 30 minutes.
      expr: |
        time() - min by (cluster, namespace, machineset) (mapi_cloudscale_oldest_unready_timestamp_seconds{stage="down"})
          > 30 * 60
        or min_over_time((
          max by (cluster, namespace, machineset) (mapi_cloudscale_machineset_desired_replicas)
          - max by (cluster, namespace, machineset) (mapi_cloudscale_machineset_ready_replicas)
          - (
            sum by (cluster, namespace, machineset) (
              max without (instance, pod) (mapi_cloudscale_server_operations_in_progress{kind!="repair"})
            )
            or 0 * max by (cluster, namespace, machineset) (mapi_cloudscale_machineset_desired_replicas)
          )
        )[30m:1m]) > 0
        and on (cluster, namespace, machineset) last_over_time(mapi_cloudscale_machineset_desired_replicas[5m] offset 30m)
        unless on (cluster, namespace, machineset) last_over_time(mapi_cloudscale_oldest_unready_timestamp_seconds{stage="down"}[30m])
        unless round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"ready"}[30m]))) > 0
      for: 1m
      keep_firing_for: 5m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleDeletionStuck
      annotations:
        description: A deleting Machine {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} has been in the step {{
          $labels.step }} for {{ $value | humanizeDuration }}.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleDeletionStuck.md
        summary: The deletion of a Machine {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} is stuck in the step {{
          $labels.step }}.
      expr: |
        time() - min by (cluster, namespace, machineset, step) (
          mapi_cloudscale_oldest_step_timestamp_seconds{step=~"pre_drain_hook|drain|pre_terminate_hook|cloud_delete|finalizer"}
        ) > 40 * 60
      for: 5m
      keep_firing_for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: MachineWithOldDeletionTimestamp
      annotations:
        description: Machine {{ $labels.machine }} {{ with $labels.machineset }}of
          MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }} has been deleting
          for {{ $value | humanizeDuration }}. Its server may still be running and
          billed.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithOldDeletionTimestamp.md
        summary: Machine {{ $labels.machine }} has been deleting for over 6 hours.
      expr: |
        time() - min by (cluster, namespace, machineset, machine) (min_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds[5m]))
        > 6 * 3600
      for: 5m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleManyOldDeletions
      annotations:
        description: '{{ $value | humanizePercentage }} of the Machines have been
          deleting for longer than -old-deletion-threshold. They most likely share
          one cause.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleManyOldDeletions.md
        summary: A large share of all Machines has been deleting for hours.
      expr: |
        max by (cluster, namespace) (max_over_time(mapi_cloudscale_machines_old_deletion_timestamp[5m]))
        / (max by (cluster, namespace) (last_over_time(mapi_cloudscale_objects{kind="Machine"}[5m])) > 0) >= 0.25
      for: 5m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: ClusterAutoscalerExcessiveSilentNodeCleanup
      annotations:
        description: '{{ $value }} Machines of autoscaled MachineSets were removed
          within 1 hour without ever having had a Node. Scale-ups fail, and the evidence
          goes with each Machine.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerExcessiveSilentNodeCleanup.md
        summary: The autoscaler keeps removing Machines that never became Nodes.
      expr: |
        (
          round(sum by (cluster, namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[1h]))) >= 3
          or sum by (cluster, namespace) (
            round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_failed_machine_cleanups_total[1h])))
            - round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_removals_total{reason=~"scale_down|set_deleted"}[1h]))) > 0
            and on (cluster, namespace, machineset) last_over_time(mapi_cloudscale_machineset_info{autoscaled="true"}[5m])
          ) >= 3
        )
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[1h])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[1h])
      for: 20m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-objectives
    rules:
    - alert: CloudscaleProvisioningSuccessBudgetBurn
      annotations:
        description: '{{ $value | humanizePercentage }} of recent Machines were refused
          or never became Ready, on 3 or more occasions that no other alert reported.
          The objective is that 95% succeed.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProvisioningSuccessBudgetBurn.md
        summary: Fewer than 95% of new Machines become Ready.
      expr: |-
        sum_over_time((sum by (cluster, namespace) (
        round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[30m])))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ))[6h:30m])
        / sum_over_time((sum by (cluster, namespace) (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"ready|refused|never_joined|never_ready"}[30m])))))[6h:30m])
        > 6 * (1 - 0.95)
        and count_over_time((sum by (cluster, namespace) (
        round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[30m])))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ) > 0)[6h:30m]) >= 3
        or
        sum_over_time((sum by (cluster, namespace) (
        round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[30m])))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ))[3d:30m])
        / sum_over_time((sum by (cluster, namespace) (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"ready|refused|never_joined|never_ready"}[30m])))))[3d:30m])
        > 2 * (1 - 0.95)
        and count_over_time((sum by (cluster, namespace) (
        round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[30m])))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ) > 0)[3d:30m]) >= 3
      for: 5m
      keep_firing_for: 6h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleProvisioningTimeBudgetBurn
      annotations:
        description: '{{ $value | humanizePercentage }} of recent Machines took longer
          than 10 minutes to become Ready, on 3 or more occasions that no other alert
          reported. Pods that need a new Node wait that long.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProvisioningTimeBudgetBurn.md
        summary: Fewer than 90% of new Machines are Ready within 10 minutes.
      expr: |
        sum_over_time((sum by (cluster, namespace) (
        (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m]))) - round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_bucket{le=~"600|600.0"}[30m]))))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ))[6h:30m])
        / sum_over_time((sum by (cluster, namespace) (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m])))))[6h:30m])
        > 6 * (1 - 0.9)
        and count_over_time((sum by (cluster, namespace) (
        (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m]))) - round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_bucket{le=~"600|600.0"}[30m]))))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ) > 0)[6h:30m]) >= 3
        or
        sum_over_time((sum by (cluster, namespace) (
        (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m]))) - round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_bucket{le=~"600|600.0"}[30m]))))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ))[3d:30m])
        / sum_over_time((sum by (cluster, namespace) (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m])))))[3d:30m])
        > 2 * (1 - 0.9)
        and count_over_time((sum by (cluster, namespace) (
        (round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_count[30m]))) - round(sum by (cluster, namespace, machineset) (increase(mapi_cloudscale_time_to_ready_seconds_bucket{le=~"600|600.0"}[30m]))))
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"}[30m])
        unless on (cluster, namespace) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"}[30m])
        unless on (cluster, namespace, machineset) last_over_time(ALERTS{alertstate="firing", alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"}[30m])
        ) > 0)[3d:30m]) >= 3
      for: 5m
      keep_firing_for: 6h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-operations
    rules:
    - alert: CloudscaleServerOperationStuck
      annotations:
        description: A start, stop, reboot, resize or repair of a Machine {{ with
          $labels.machineset }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{
          end }} is held up, and its Node may be out of service. The Machine's ServerOperation
          condition says why.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerOperationStuck.md
        summary: Work on a server {{ with $labels.machineset }}of MachineSet {{ .
          }}{{ else }}outside any MachineSet{{ end }} does not go on.
      expr: |
        group by (cluster, namespace, machineset) (
          max_over_time(mapi_cloudscale_server_operations_blocked{reason!="BeyondRepair"}[5m])
          or max_over_time((time() - mapi_cloudscale_server_operation_step_timestamp_seconds{step!="stopped"})[5m:1m]) > 25 * 60
        )
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleRepairFailed
      annotations:
        description: The repair of a Machine {{ with $labels.machineset }}of MachineSet
          {{ . }}{{ else }}outside any MachineSet{{ end }} has failed, or was needed
          too often. Nothing replaces it, so it stays sick until a person acts.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRepairFailed.md
        summary: A Machine {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} is beyond repair, and is not replaced.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_server_operations_blocked{reason="BeyondRepair"}[5m]))
      for: 1m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-pools
    rules:
    - alert: CloudscalePoolMembershipBlocked
      annotations:
        description: 'Machines {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} that are not in their pools as they
          should be: {{ $value }}. One that cannot join gets no traffic, and one that
          cannot leave is not drained. The condition LoadBalancerPoolsJoined names
          the cause.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscalePoolMembershipBlocked.md
        summary: Machines {{ with $labels.machineset }}of MachineSet {{ . }}{{ else
          }}outside any MachineSet{{ end }} cannot join or leave a load balancer pool.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_pool_machines{state="blocked"}[3m]))
        > 0
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleFloatingIPAbandoned
      annotations:
        description: Unless it has been moved, the floating IP leads nowhere once
          the server is gone. The event FloatingIPAssigned names the address. This
          alert ends by itself after 15 minutes.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleFloatingIPAbandoned.md
        summary: A server that held a floating IP was given up for deletion.
      expr: sum by (cluster, namespace) (increase(mapi_cloudscale_floating_ip_warnings_total[15m]))
        > 0
      for: 1m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleVolumesNotDetaching
      annotations:
        description: 'Machines {{ with $labels.machineset }}of MachineSet {{ . }}{{
          else }}outside any MachineSet{{ end }} that have waited over 5 minutes for
          data volumes to detach: {{ $value }}. At the deadline, by default 10 minutes
          after the drain, the server is deleted with the volumes still in use.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleVolumesNotDetaching.md
        summary: A drained Machine {{ with $labels.machineset }}of MachineSet {{ .
          }}{{ else }}outside any MachineSet{{ end }} still has data volumes attached.
      expr: |
        count by (cluster, namespace, machineset) (
          group by (cluster, namespace, machineset, machine) (mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"})
          and group by (cluster, namespace, machineset, machine) (
            mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"} offset 5m
          )
        )
      for: 1m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-provider
    rules:
    - alert: CloudscaleProviderDown
      annotations:
        description: No provider has reported itself leader for 5 minutes. It is not
          running, cannot take its Lease, runs with -dry-run, or is not scraped. No
          Machine is created or deleted, and the provider's other alerts are blind.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProviderDown.md
        summary: No cloudscale.ch Machine API provider is at work.
      expr: |
        group by (cluster) (last_over_time(mapi_cloudscale_leader[1d])) unless group by (cluster) (mapi_cloudscale_leader == 1)
        or absent(last_over_time(mapi_cloudscale_leader[1d]))
      for: 5m
      keep_firing_for: 15m
      labels:
        namespace: openshift-machine-api
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleProviderCrashLooping
      annotations:
        description: A provider has restarted {{ $value }} times within 45 minutes.
          Machines are created and deleted late or not at all, and the provider's
          other alerts may be blind. The log of its previous run says why.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProviderCrashLooping.md
        summary: The cloudscale.ch Machine API provider keeps restarting.
      expr: |
        max by (cluster, namespace) (
          changes(process_start_time_seconds{job=~".*cloudscale.*"}[45m])
          and on (cluster, namespace, instance) last_over_time(mapi_cloudscale_build_info[45m])
        ) >= 3
      for: 1m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleMultipleLeaders
      annotations:
        description: '{{ $value }} providers act on the same Machines, and do not
          share their limits on creates and disruptions. One runs without -leader-elect,
          or uses another Lease.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMultipleLeaders.md
        summary: More than one cloudscale.ch Machine API provider is at work.
      expr: count by (cluster, namespace) (group by (cluster, namespace, instance)
        (mapi_cloudscale_leader == 1)) > 1
      for: 10m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleAPIFailing
      annotations:
        description: Requests get no answer, a 5xx, a 429, or an answer that is not
          the API's. Running Machines are safe; creates and deletes wait and resume
          by themselves. {{ with printf `max by (machineset) (mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled",
          cluster=%q})` $labels.cluster | query }}Held up:{{ range sortByLabel "machineset"
          . }} {{ or .Labels.machineset "(no MachineSet)" }}{{ end }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleAPIFailing.md
        summary: The cloudscale.ch API is failing or throttling the provider.
      expr: |
        sum by (cluster, namespace) ((mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"} unless mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"} offset 3m) or increase(mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"}[3m]))
          / sum by (cluster, namespace) ((mapi_cloudscale_cloud_requests_total unless mapi_cloudscale_cloud_requests_total offset 3m) or increase(mapi_cloudscale_cloud_requests_total[3m])) > 0.5
        or max by (cluster, namespace) (
          last_over_time(mapi_cloudscale_inventory_up[3m]) == 0
          unless ignoring (access) min_over_time(mapi_cloudscale_token_healthy{access="read"}[3m]) == 0
        )
        or max by (cluster, namespace) (max_over_time(mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"}[3m]))
      for: 8m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleCredentialsUnusable
      annotations:
        description: '{{ if eq $labels.reason "credentials" }}The token is revoked,
          wrong or read-only.{{ else }}The token does not see this cluster''s servers,
          and may be of another project.{{ end }} Running Machines are safe; creates
          and deletes wait for a new token. {{ with printf `max by (machineset) (mapi_cloudscale_blocked{reason=~"credentials|project_unverified",
          cluster=%q})` $labels.cluster | query }}Held up:{{ range sortByLabel "machineset"
          . }} {{ or .Labels.machineset "(no MachineSet)" }}{{ end }}.{{ end }}'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCredentialsUnusable.md
        summary: The cloudscale.ch API token cannot be used ({{ $labels.reason }}).
      expr: |
        max by (cluster, namespace, reason) (
          label_replace(min_over_time(mapi_cloudscale_token_healthy[3m]) == 0, "reason", "credentials", "", "")
          or max_over_time(mapi_cloudscale_blocked{reason=~"credentials|project_unverified"}[3m])
        )
      for: 5m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleBreakerOpen
      annotations:
        description: At least three servers, and over 20% of the fleet, vanished within
          ten minutes, and the provider did not delete them. No Machine is failed
          or replaced until someone confirms the loss. {{ with printf `max by (machineset)
          (mapi_cloudscale_blocked{reason=~"breaker", cluster=%q})` $labels.cluster
          | query }}Held up:{{ range sortByLabel "machineset" . }} {{ or .Labels.machineset
          "(no MachineSet)" }}{{ end }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleBreakerOpen.md
        summary: Many servers have vanished at once, and the provider waits for a
          person.
      expr: max by (cluster, namespace) (max_over_time(mapi_cloudscale_breaker_open[3m]))
        == 1
      for: 1m
      labels:
        service: machine-api-provider-cloudscale
        severity: critical
    - alert: CloudscaleWritesFrozen
      annotations:
        description: Someone has set the freeze annotation on ConfigMap machine-api-provider-cloudscale-state.
          No server is created, changed or deleted until it is removed. {{ with printf
          `max by (machineset) (mapi_cloudscale_blocked{reason=~"frozen", cluster=%q})`
          $labels.cluster | query }}Held up:{{ range sortByLabel "machineset" . }}
          {{ or .Labels.machineset "(no MachineSet)" }}{{ end }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleWritesFrozen.md
        summary: Writes to cloudscale.ch are frozen.
      expr: max by (cluster, namespace) (max_over_time(mapi_cloudscale_cloud_writes_frozen[3m]))
        == 1
      for: 5m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleStrayServers
      annotations:
        description: 'Stray resources of the kind {{ $labels.kind }}: {{ $value }}.
          The provider never deletes a stray server, and it is billed until someone
          does.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleStrayServers.md
        summary: The cloud holds a {{ $labels.kind }} of this cluster that no Machine
          accounts for.
      expr: max by (cluster, namespace, kind) (max_over_time(mapi_cloudscale_orphaned_resources{kind!="adoptable_server"}[5m]))
        > 0
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleNodeWithoutMachine
      annotations:
        description: 'Servers with a Node and no Machine: {{ $value }}. Nothing repairs,
          replaces or scales down such a Node until it is adopted, and it is billed
          meanwhile.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeWithoutMachine.md
        summary: A server of this cluster runs a Node but has no Machine.
      expr: max by (cluster, namespace) (max_over_time(mapi_cloudscale_orphaned_resources{kind="adoptable_server"}[5m]))
        > 0
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleSweepStale
      annotations:
        description: No sweep has covered every project for {{ $value | humanizeDuration
          }}, so a leaked server would go unnoticed.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleSweepStale.md
        summary: The sweep for stray servers does not complete.
      expr: max by (cluster, namespace) (mapi_cloudscale_sweep_age_seconds) > 5 *
        60
      for: 9m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-readiness
    rules:
    - alert: CloudscaleMachineSetPreflightFailing
      annotations:
        description: Its next scale-up, or the replacement of one of its Machines,
          would fail. Running Machines are safe. The set's PreflightFailed event and
          "oc cloudscale doctor" name the field.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineSetPreflightFailing.md
        summary: MachineSet {{ $labels.machineset }} could not make a server ({{ $labels.check
          }}).
      expr: max by (cluster, namespace, machineset, check) (max_over_time(mapi_cloudscale_machineset_preflight_problems[5m]))
        > 0
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleBootImageOld
      annotations:
        description: Running Nodes are not affected. A new one starts from that image
          and has to update itself, and an image that is too far behind the cluster
          may fail to join. "oc cloudscale images list" shows it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleBootImageOld.md
        summary: MachineSet {{ $labels.machineset }} boots from an image that is over
          365 days old.
      expr: |
        time() - max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_machineset_image_created_timestamp_seconds[5m]))
        > 8760 * 3600
      for: 1h
      labels:
        service: machine-api-provider-cloudscale
        severity: info
    - alert: CloudscaleMachinesLeftBehind
      annotations:
        description: The set does not count them, so it creates others, and no scale-down
          removes them. Their servers are still billed. The set's MachinesLeftBehind
          event names them.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachinesLeftBehind.md
        summary: MachineSet {{ $labels.machineset }} owns Machines that its selector
          does not match.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_machineset_left_behind_machines[5m]))
        > 0
      for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleCompanionsUnhealthy
      annotations:
        description: '{{ if eq $labels.check "available" }}Deployment appuio-machine-api-controllers
          has no ready pod. No MachineSet scales, no new Machine reaches Running,
          and no unhealthy Node is replaced.{{ else }}Deployment appuio-machine-api-controllers
          cannot be brought in line with the OpenShift release.{{ end }}'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCompanionsUnhealthy.md
        summary: The MachineSet, nodelink and health-check controllers are not {{
          $labels.check }}.
      expr: min by (cluster, namespace, check) (min_over_time(mapi_cloudscale_companions_healthy[3m]))
        == 0
      for: 12m
      keep_firing_for: 15m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleCompanionsUnmonitored
      annotations:
        description: The provider works, but its container machine-api-controllers-manager
          has not reported for 12 minutes. Nothing keeps those controllers in line
          with the OpenShift release, or would alert if they stopped.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCompanionsUnmonitored.md
        summary: Nothing reports on the MachineSet, nodelink and health-check controllers.
      expr: |
        (
          group by (cluster, namespace) (last_over_time(mapi_cloudscale_companions_healthy[6h]))
          or max by (cluster, namespace) (up{job=~".*cloudscale.*", endpoint="mac-metrics"}) == 0
        )
        unless on (cluster, namespace) mapi_cloudscale_companions_healthy
        and on (cluster, namespace) mapi_cloudscale_leader == 1
      for: 12m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-rollout
    rules:
    - alert: CloudscaleMachinesOutdated
      annotations:
        description: For 1 day, Machines of MachineSet {{ $labels.machineset }} have
          not been what its template asks for, and nothing is replacing them. The
          Drifted condition of each names the fields.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachinesOutdated.md
        summary: MachineSet {{ $labels.machineset }} has Machines that differ from
          its template.
      expr: |
        max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_machineset_outdated_machines[5m])) > 0
        unless on (cluster, namespace, machineset) max_over_time(mapi_cloudscale_rollout_state{state=~"Replacing|OutsideWindow"}[5m])
      for: 24h
      labels:
        service: machine-api-provider-cloudscale
        severity: info
    - alert: CloudscaleRolloutHalted
      annotations:
        description: A new Machine of MachineSet {{ $labels.machineset }} failed,
          so the old ones stay. A scale-up or a health check would use the same template.
          The set's RollingReplacement condition gives the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutHalted.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} has
          halted.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
      for: 5m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleRolloutBlocked
      annotations:
        description: MachineSet {{ $labels.machineset }} has a wrong annotation or
          template, a Machine serves something that its successor would not, or the
          API server refuses a step. The set's RollingReplacement condition says which.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutBlocked.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} cannot
          work.
      expr: max by (cluster, namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state=~"Invalid|Blocked"}[5m]))
      for: 10m
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
    - alert: CloudscaleRolloutStalled
      annotations:
        description: For 3 hours, MachineSet {{ $labels.machineset }} has been waiting,
          or has had a candidate outside the set, where it is billed and has no health
          check.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutStalled.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} makes
          no progress.
      expr: |
        group by (cluster, namespace, machineset) (
          max_over_time(mapi_cloudscale_rollout_taken_out_timestamp_seconds[5m])
          or max_over_time(mapi_cloudscale_rollout_state{state=~"Waiting|Held"}[5m])
        )
        unless on (cluster, namespace, machineset) increase(mapi_cloudscale_rollout_steps_total{step=~"replaced|resized"}[5m]) > 0
      for: 3h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
  - name: cloudscale-template-sync
    rules:
    - alert: CloudscaleTemplateSyncStuck
      annotations:
        description: For 1 hour, the template sync of MachineSet {{ $labels.machineset
          }} has had a wrong annotation or template, or a change that it may not make.
          The set's TemplateSync condition says which.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleTemplateSyncStuck.md
        summary: The template of MachineSet {{ $labels.machineset }} does not reach
          its Machines.
      expr: |
        group by (cluster, namespace, machineset) (
          max_over_time(mapi_cloudscale_template_sync_state{state=~"Invalid|Blocked|Waiting|Held"}[5m])
        )
        unless on (cluster, namespace, machineset) increase(mapi_cloudscale_template_sync_updates_total{object="machine"}[5m]) > 0
      for: 1h
      labels:
        service: machine-api-provider-cloudscale
        severity: warning
