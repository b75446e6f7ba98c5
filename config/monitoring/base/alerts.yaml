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
      expr: max by (namespace, machineset, node) (label_replace(up{job="machine-host-exporter"},
        "node", "$1", "instance", "(.*)")) == 0
      for: 30m
      labels:
        severity: warning
    - alert: CloudscaleHostExporterMisconfigured
      annotations:
        description: MachineSet {{ $labels.machineset }} asks for its hosts to be
          scraped, and the provider cannot arrange it. The set's HostExporter condition
          gives the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleHostExporterMisconfigured.md
        summary: Prometheus is not told of every host of MachineSet {{ $labels.machineset
          }}.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_host_exporter_state{state!="Published"}[5m]))
      for: 10m
      labels:
        severity: warning
  - name: cloudscale-machines
    rules:
    - alert: CloudscaleQuotaExceeded
      annotations:
        description: cloudscale.ch refuses to create servers for MachineSet {{ $labels.machineset
          }}. The provider keeps trying, and fails a Machine that is still without
          a server after 100 minutes.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleQuotaExceeded.md
        summary: MachineSet {{ $labels.machineset }} is out of cloud quota or capacity.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="quota"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleInvalidSpec
      annotations:
        description: New Machines of MachineSet {{ $labels.machineset }} with this
          providerSpec fail; running ones are left as they are. The Machine's InvalidSpec
          event names the field.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleInvalidSpec.md
        summary: MachineSet {{ $labels.machineset }} has Machines with an invalid
          providerSpec.
      expr: |
        max by (namespace, machineset) (
          max_over_time(mapi_cloudscale_blocked{reason="invalid_spec"}[5m])
          or max_over_time(mapi_cloudscale_machines_with_invalid_spec[5m])
          or increase(mapi_cloudscale_scale_failures_total{reason="invalid_spec"}[5m]) > 0
        )
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleUserDataInvalid
      annotations:
        description: The Jsonnet in the user data Secret of MachineSet {{ $labels.machineset
          }} fails or exceeds a limit, so no server is created. Creates resume once
          the Secret is corrected.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleUserDataInvalid.md
        summary: The user data of MachineSet {{ $labels.machineset }} cannot be rendered.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="user_data"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleSecretMissing
      annotations:
        description: The token or user data Secret of MachineSet {{ $labels.machineset
          }} does not exist, or lacks its key. Running Machines are safe; creates
          and deletes wait.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleSecretMissing.md
        summary: A Secret that MachineSet {{ $labels.machineset }} needs is missing.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="secret_missing"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleOwnershipConflict
      annotations:
        description: A server has the name, or is named by the providerID, of a Machine
          of MachineSet {{ $labels.machineset }}, and nothing proves that it is that
          Machine's. The provider touches neither until a person decides.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleOwnershipConflict.md
        summary: A Machine of MachineSet {{ $labels.machineset }} conflicts with a
          server that is not provably its own.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="ownership"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleControlPlaneRefused
      annotations:
        description: A Machine of MachineSet {{ $labels.machineset }} is control plane
          and is being deleted or has no server. Nothing was drained, created or deleted;
          it stays so until a person acts.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleControlPlaneRefused.md
        summary: The provider refuses to create or delete a control-plane Machine
          of MachineSet {{ $labels.machineset }}.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="control_plane"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleServerMissing
      annotations:
        description: A server of MachineSet {{ $labels.machineset }} was deleted,
          and not by the provider. Its Machine never gets another, and no health check
          has replaced it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerMissing.md
        summary: A server of MachineSet {{ $labels.machineset }} no longer exists.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_blocked{reason="server_missing"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleServerNotRunning
      annotations:
        description: A server of MachineSet {{ $labels.machineset }} is in the state
          {{ $labels.state }}. Nobody asked the provider for that, and no health check
          has had it repaired or replaced.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerNotRunning.md
        summary: A server of MachineSet {{ $labels.machineset }} is {{ $labels.state
          }}.
      expr: max by (namespace, machineset, state) (max_over_time(mapi_cloudscale_servers_not_running[5m]))
      for: 12m
      labels:
        severity: warning
    - alert: CloudscaleMachineFailed
      annotations:
        description: 'A Machine of MachineSet {{ $labels.machineset }} waited too
          long for a server (too_late), or was failed by another provider (unknown).
          It counts as a replica and never recovers: delete it.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineFailed.md
        summary: MachineSet {{ $labels.machineset }} has a failed Machine ({{ $labels.reason
          }}).
      expr: max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{reason=~"too_late|unknown"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleMachineBlocked
      annotations:
        description: The provider cannot go on with a Machine of MachineSet {{ $labels.machineset
          }}, for the reason {{ $labels.reason }}. The Machine's condition CloudReconciled
          quotes the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineBlocked.md
        summary: A Machine of MachineSet {{ $labels.machineset }} is blocked ({{ $labels.reason
          }}).
      expr: |
        max by (namespace, machineset, reason) (max_over_time(mapi_cloudscale_blocked{
          reason!~"quota|invalid_spec|user_data|secret_missing|ownership|control_plane|server_missing|too_late|unknown",
          reason!~"cloud_unavailable|throttled|credentials|project_unverified|breaker|frozen",
          reason!~"conflict|queued|waiting|volumes_attached"
        }[5m]))
      for: 13m
      labels:
        severity: warning
    - alert: CloudscaleProvisioningStuck
      annotations:
        description: A Machine of MachineSet {{ $labels.machineset }} has been in
          the step {{ $labels.step }} for {{ $value | humanizeDuration }}, and the
          provider has met no error that explains it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleProvisioningStuck.md
        summary: A new Machine of MachineSet {{ $labels.machineset }} is stuck in
          the step {{ $labels.step }}.
      expr: |
        max_over_time((
          time() - min by (namespace, machineset, step) (mapi_cloudscale_oldest_step_timestamp_seconds{step=~"no_phase|waiting_to_create|create_call|server_start"})
        )[5m:1m]) > 12 * 60
      for: 1m
      labels:
        severity: warning
    - alert: CloudscaleNodeNotJoining
      annotations:
        description: A server of MachineSet {{ $labels.machineset }} has been running
          for {{ $value | humanizeDuration }} without a Node. The usual causes are
          its Ignition config, its network and a pending certificate request.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeNotJoining.md
        summary: A server of MachineSet {{ $labels.machineset }} runs, but its Node
          does not join.
      expr: |
        max_over_time((
          time() - min by (namespace, machineset) (mapi_cloudscale_oldest_step_timestamp_seconds{step="node_join"})
        )[5m:1m]) > 12 * 60
      for: 1m
      labels:
        severity: warning
    - alert: CloudscaleReplacementTreadmill
      annotations:
        description: '{{ $value }} Machines of MachineSet {{ $labels.machineset }}
          were deleted within 45 minutes without ever having had a Node, and the set
          is still short. Each replacement is likely to fail in the same way.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleReplacementTreadmill.md
        summary: MachineSet {{ $labels.machineset }} keeps replacing Machines that
          never get a Node.
      expr: |
        round(sum by (namespace, machineset) (increase(mapi_cloudscale_failed_machine_cleanups_total[45m]))) >= 3
        and
          max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_desired_replicas[5m]))
          > max by (namespace, machineset) (last_over_time(mapi_cloudscale_machineset_ready_replicas[5m]))
      for: 4m
      labels:
        severity: warning
    - alert: CloudscaleMachineSetDegraded
      annotations:
        description: MachineSet {{ $labels.machineset }} has been short of ready Machines
          for 14 minutes, at present by {{ $value }}. If no other alert names the
          cause, a Node is not Ready or the MachineSet controller is not running.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineSetDegraded.md
        summary: MachineSet {{ $labels.machineset }} has fewer ready Machines than
          it should.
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
      labels:
        severity: warning
    - alert: CloudscaleDeletionStuck
      annotations:
        description: A deleting Machine of MachineSet {{ $labels.machineset }} has
          been in the step {{ $labels.step }} for {{ $value | humanizeDuration }}.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleDeletionStuck.md
        summary: The deletion of a Machine of MachineSet {{ $labels.machineset }}
          is stuck in the step {{ $labels.step }}.
      expr: |
        max_over_time((
          time() - min by (namespace, machineset, step) (mapi_cloudscale_oldest_step_timestamp_seconds{step=~"pre_drain_hook|drain|pre_terminate_hook|cloud_delete|finalizer"})
        )[5m:1m]) > 13 * 60
      for: 1m
      labels:
        severity: warning
    - alert: MachineWithOldDeletionTimestamp
      annotations:
        description: Machine {{ $labels.machine }} of MachineSet {{ $labels.machineset
          }} has been deleting for {{ $value | humanizeDuration }}. Its server may
          still be running and billed.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/MachineWithOldDeletionTimestamp.md
        summary: Machine {{ $labels.machine }} has been deleting for over 6 hours.
      expr: |
        time() - min by (namespace, machineset, machine) (min_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds[5m]))
        > 6 * 3600
      for: 5m
      labels:
        severity: warning
    - alert: CloudscaleManyOldDeletions
      annotations:
        description: '{{ $value | humanizePercentage }} of the Machines have been
          deleting for longer than -old-deletion-threshold. They most likely share
          one cause.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleManyOldDeletions.md
        summary: A quarter or more of all Machines have been deleting for over 6 hours.
      expr: |
        max by (namespace) (max_over_time(mapi_cloudscale_machines_old_deletion_timestamp[5m]))
        / (max by (namespace) (last_over_time(mapi_cloudscale_objects{kind="Machine"}[5m])) > 0) >= 0.25
      for: 5m
      labels:
        severity: warning
    - alert: ClusterAutoscalerExcessiveSilentNodeCleanup
      annotations:
        description: '{{ $value }} Machines of autoscaled MachineSets were removed
          within an hour without ever having had a Node. Scale-ups fail, and the evidence
          goes with each Machine.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/ClusterAutoscalerExcessiveSilentNodeCleanup.md
        summary: The autoscaler keeps removing Machines that never became Nodes.
      expr: |
        round(sum by (namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[1h]))) >= 3
        or round(sum by (namespace) (
          increase(mapi_cloudscale_failed_machine_cleanups_total[1h])
          and on (namespace, machineset) last_over_time(mapi_cloudscale_machineset_info{autoscaled="true"}[5m])
        )) >= 3
      for: 5m
      labels:
        severity: warning
  - name: cloudscale-operations
    rules:
    - alert: CloudscaleServerOperationStuck
      annotations:
        description: A start, stop, reboot, resize or repair in MachineSet {{ $labels.machineset
          }} is held up, and its Node may be out of service. The Machine's ServerOperation
          condition says why.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerOperationStuck.md
        summary: Work on a server of MachineSet {{ $labels.machineset }} does not
          go on.
      expr: |
        group by (namespace, machineset) (
          max_over_time(mapi_cloudscale_server_operations_blocked{reason!="BeyondRepair"}[5m])
          or max_over_time((time() - mapi_cloudscale_server_operation_step_timestamp_seconds{step!="stopped"})[5m:1m]) > 25 * 60
        )
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleRepairFailed
      annotations:
        description: The repair of a Machine of MachineSet {{ $labels.machineset }}
          has failed, or was needed too often. Nothing replaces it, so it stays sick
          until a person acts.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRepairFailed.md
        summary: A Machine of MachineSet {{ $labels.machineset }} is beyond repair,
          and is not replaced.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_server_operations_blocked{reason="BeyondRepair"}[5m]))
      for: 1m
      labels:
        severity: warning
  - name: cloudscale-pools
    rules:
    - alert: CloudscalePoolMembershipBlocked
      annotations:
        description: 'Machines of MachineSet {{ $labels.machineset }} that are not
          in their pools as they should be: {{ $value }}. One that cannot join gets
          no traffic, and one that cannot leave is not drained. The condition LoadBalancerPoolsJoined
          names the cause.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscalePoolMembershipBlocked.md
        summary: Machines of MachineSet {{ $labels.machineset }} cannot join or leave
          a load balancer pool.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_pool_machines{state="blocked"}[3m]))
        > 0
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleFloatingIPAbandoned
      annotations:
        description: Unless it has been moved, the floating IP leads nowhere once
          the server is gone. The event FloatingIPAssigned names the address. This
          alert ends by itself after 15 minutes.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleFloatingIPAbandoned.md
        summary: A server that held a floating IP was given up for deletion.
      expr: sum by (namespace) (increase(mapi_cloudscale_floating_ip_warnings_total[15m]))
        > 0
      for: 1m
      labels:
        severity: warning
    - alert: CloudscaleVolumesNotDetaching
      annotations:
        description: 'Machines of MachineSet {{ $labels.machineset }} that wait for
          data volumes to detach: {{ $value }}. At the deadline, by default 10 minutes
          after the drain, the server is deleted with the volumes still in use.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleVolumesNotDetaching.md
        summary: A drained Machine of MachineSet {{ $labels.machineset }} still has
          data volumes attached.
      expr: |
        count by (namespace, machineset) (max by (namespace, machineset, machine) (
          last_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"}[2m])
        ))
      for: 6m
      labels:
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
      expr: absent(mapi_cloudscale_leader == 1)
      for: 5m
      labels:
        namespace: openshift-machine-api
        severity: warning
    - alert: CloudscaleAPIFailing
      annotations:
        description: Requests get no answer, a 5xx, a 429, or an answer that is not
          the API's. Running Machines are safe; creates and deletes wait and resume
          by themselves. {{ with query `max by (machineset) (mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"})`
          }}Held up:{{ range sortByLabel "machineset" . }} {{ .Labels.machineset }}{{
          end }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleAPIFailing.md
        summary: The cloudscale.ch API is failing or throttling the provider.
      expr: |
        sum by (namespace) (rate(mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"}[3m]))
          / sum by (namespace) (rate(mapi_cloudscale_cloud_requests_total[3m])) > 0.5
        or max by (namespace) (
          min_over_time(mapi_cloudscale_inventory_up[3m]) == 0
          unless ignoring (access) min_over_time(mapi_cloudscale_token_healthy{access="read"}[3m]) == 0
        )
        or max by (namespace) (max_over_time(mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"}[3m]))
      for: 8m
      labels:
        severity: warning
    - alert: CloudscaleCredentialsUnusable
      annotations:
        description: '{{ if eq $labels.reason "credentials" }}The token is revoked,
          wrong or read-only.{{ else }}The token does not see this cluster''s servers,
          and may be of another project.{{ end }} Running Machines are safe; creates
          and deletes wait for a new token. {{ with query `max by (machineset) (mapi_cloudscale_blocked{reason=~"credentials|project_unverified"})`
          }}Held up:{{ range sortByLabel "machineset" . }} {{ .Labels.machineset }}{{
          end }}.{{ end }}'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCredentialsUnusable.md
        summary: The cloudscale.ch API token cannot be used ({{ $labels.reason }}).
      expr: |
        max by (namespace, reason) (
          label_replace(min_over_time(mapi_cloudscale_token_healthy[3m]) == 0, "reason", "credentials", "", "")
          or max_over_time(mapi_cloudscale_blocked{reason=~"credentials|project_unverified"}[3m])
        )
      for: 5m
      labels:
        severity: warning
    - alert: CloudscaleBreakerOpen
      annotations:
        description: At least three servers, and over 20% of the fleet, vanished within
          ten minutes, and the provider did not delete them. No Machine is failed
          or replaced until someone confirms the loss. {{ with query `max by (machineset)
          (mapi_cloudscale_blocked{reason=~"breaker"})` }}Held up:{{ range sortByLabel
          "machineset" . }} {{ .Labels.machineset }}{{ end }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleBreakerOpen.md
        summary: Many servers have vanished at once, and the provider waits for a
          person.
      expr: max by (namespace) (max_over_time(mapi_cloudscale_breaker_open[3m])) ==
        1
      for: 1m
      labels:
        severity: critical
    - alert: CloudscaleWritesFrozen
      annotations:
        description: Someone has set the freeze annotation on ConfigMap machine-api-provider-cloudscale-state.
          No server is created, changed or deleted until it is removed. {{ with query
          `max by (machineset) (mapi_cloudscale_blocked{reason=~"frozen"})` }}Held
          up:{{ range sortByLabel "machineset" . }} {{ .Labels.machineset }}{{ end
          }}.{{ end }}
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleWritesFrozen.md
        summary: Writes to cloudscale.ch are frozen.
      expr: max by (namespace) (max_over_time(mapi_cloudscale_cloud_writes_frozen[3m]))
        == 1
      for: 5m
      labels:
        severity: warning
    - alert: CloudscaleStrayServers
      annotations:
        description: 'Stray resources of the kind {{ $labels.kind }}: {{ $value }}.
          The provider never deletes a stray server, and it is billed until someone
          does.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleStrayServers.md
        summary: The cloud holds a {{ $labels.kind }} of this cluster that no Machine
          accounts for.
      expr: max by (namespace, kind) (max_over_time(mapi_cloudscale_orphaned_resources{kind!="adoptable_server"}[5m]))
        > 0
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleNodeWithoutMachine
      annotations:
        description: 'Servers with a Node and no Machine: {{ $value }}. Nothing repairs,
          replaces or scales down such a Node until it is adopted, and it is billed
          meanwhile.'
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleNodeWithoutMachine.md
        summary: A server of this cluster runs a Node but has no Machine.
      expr: max by (namespace) (max_over_time(mapi_cloudscale_orphaned_resources{kind="adoptable_server"}[5m]))
        > 0
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleSweepStale
      annotations:
        description: No sweep has covered every project for {{ $value | humanizeDuration
          }}, so a leaked server would go unnoticed.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleSweepStale.md
        summary: The sweep for stray servers does not complete.
      expr: max by (namespace) (mapi_cloudscale_sweep_age_seconds) > 5 * 60
      for: 9m
      labels:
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
      expr: max by (namespace, machineset, check) (max_over_time(mapi_cloudscale_machineset_preflight_problems[5m]))
        > 0
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleBootImageOld
      annotations:
        description: Running Nodes are not affected. A new one starts from that image
          and has to update itself, and an image that is too far behind the cluster
          may fail to join. "oc cloudscale images list" shows it.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleBootImageOld.md
        summary: MachineSet {{ $labels.machineset }} boots from an image that is over
          a year old.
      expr: |
        time() - max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_image_created_timestamp_seconds[5m]))
        > 8760 * 3600
      for: 1h
      labels:
        severity: info
    - alert: CloudscaleMachinesLeftBehind
      annotations:
        description: The set does not count them, so it creates others, and no scale-down
          removes them. Their servers are still billed. The set's MachinesLeftBehind
          event names them.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachinesLeftBehind.md
        summary: MachineSet {{ $labels.machineset }} owns Machines that its selector
          does not match.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_left_behind_machines[5m]))
        > 0
      for: 15m
      labels:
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
      expr: min by (namespace, check) (min_over_time(mapi_cloudscale_companions_healthy[3m]))
        == 0
      for: 15m
      labels:
        severity: warning
  - name: cloudscale-rollout
    rules:
    - alert: CloudscaleMachinesOutdated
      annotations:
        description: For a day, Machines of MachineSet {{ $labels.machineset }} have
          not been what its template asks for, and nothing is replacing them. The
          Drifted condition of each names the fields.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachinesOutdated.md
        summary: MachineSet {{ $labels.machineset }} has Machines that differ from
          its template.
      expr: |
        max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_outdated_machines[5m])) > 0
        unless on (namespace, machineset) max_over_time(mapi_cloudscale_rollout_state{state=~"Replacing|OutsideWindow"}[5m])
      for: 24h
      labels:
        severity: info
    - alert: CloudscaleRolloutHalted
      annotations:
        description: A new Machine of MachineSet {{ $labels.machineset }} failed,
          so the old ones stay. A scale-up or a health check would use the same template.
          The set's RollingReplacement condition gives the cause.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutHalted.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} has
          halted.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
      for: 1m
      labels:
        severity: warning
    - alert: CloudscaleRolloutBlocked
      annotations:
        description: MachineSet {{ $labels.machineset }} has a wrong annotation or
          template, a Machine serves something that its successor would not, or the
          API server refuses a step. The set's RollingReplacement condition says which.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutBlocked.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} cannot
          work.
      expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state=~"Invalid|Blocked"}[5m]))
      for: 10m
      labels:
        severity: warning
    - alert: CloudscaleRolloutStalled
      annotations:
        description: For three hours, MachineSet {{ $labels.machineset }} has been
          waiting, or has had a candidate outside the set, where it is billed and
          has no health check.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRolloutStalled.md
        summary: The rolling replacement of MachineSet {{ $labels.machineset }} makes
          no progress.
      expr: |
        group by (namespace, machineset) (
          max_over_time(mapi_cloudscale_rollout_taken_out_timestamp_seconds[5m])
          or max_over_time(mapi_cloudscale_rollout_state{state=~"Waiting|Held"}[5m])
        )
        unless on (namespace, machineset) increase(mapi_cloudscale_rollout_steps_total{step=~"replaced|resized"}[5m]) > 0
      for: 3h
      labels:
        severity: warning
  - name: cloudscale-template-sync
    rules:
    - alert: CloudscaleTemplateSyncStuck
      annotations:
        description: For an hour, the template sync of MachineSet {{ $labels.machineset
          }} has had a wrong annotation or template, or a change that it may not make.
          The set's TemplateSync condition says which.
        runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleTemplateSyncStuck.md
        summary: The template of MachineSet {{ $labels.machineset }} does not reach
          its Machines.
      expr: |
        group by (namespace, machineset) (
          max_over_time(mapi_cloudscale_template_sync_state{state=~"Invalid|Blocked|Waiting|Held"}[5m])
        )
        unless on (namespace, machineset) increase(mapi_cloudscale_template_sync_updates_total{object="machine"}[5m]) > 0
      for: 1h
      labels:
        severity: warning
