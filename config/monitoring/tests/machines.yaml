rule_files: [../rules/machines.yaml]
evaluation_interval: 1m
tests:
  - name: quota runs out
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="quota"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="quota"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaExceeded", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaExceeded", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: []}

  - name: a short wait for quota
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="quota"}'
        values: 1x3 stale
    promql_expr_test:
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleQuotaExceeded", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleQuotaExceeded"}', exp_samples: []}

  - name: a Machine fails for its spec
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="invalid_spec"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="invalid_spec"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleInvalidSpec", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleInvalidSpec", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}

  - name: a running Machine's spec is broken by an edit
    input_series:
      - series: 'mapi_cloudscale_machines_with_invalid_spec{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_machines_with_invalid_spec{namespace="openshift-machine-api", pod="b", machineset="app"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleInvalidSpec", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleInvalidSpec", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}

  - name: failed Machines are replaced before a scrape sees them
    input_series:
      - series: 'mapi_cloudscale_scale_failures_total{namespace="openshift-machine-api", pod="a", machineset="app", direction="up", reason="invalid_spec"}'
        values: 0 0+7x20 140x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleInvalidSpec", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 64m, expr: 'ALERTS{alertname="CloudscaleInvalidSpec"}', exp_samples: []}

  - name: the template fails
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="user_data"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="user_data"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleUserDataInvalid"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleUserDataInvalid"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleUserDataInvalid", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleUserDataInvalid"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleUserDataInvalid", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleUserDataInvalid"}', exp_samples: []}

  - name: a Secret is deleted
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="secret_missing"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="secret_missing"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleSecretMissing"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleSecretMissing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleSecretMissing", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleSecretMissing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleSecretMissing", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleSecretMissing"}', exp_samples: []}

  - name: a name is taken
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="ownership"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="ownership"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleOwnershipConflict"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleOwnershipConflict"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleOwnershipConflict", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleOwnershipConflict"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleOwnershipConflict", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleOwnershipConflict"}', exp_samples: []}

  - name: a master is deleted
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="control_plane"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="control_plane"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleControlPlaneRefused"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleControlPlaneRefused"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleControlPlaneRefused", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleControlPlaneRefused"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleControlPlaneRefused", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleControlPlaneRefused"}', exp_samples: []}

  - name: a server is deleted by hand
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="server_missing"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="server_missing"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleServerMissing"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleServerMissing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerMissing", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleServerMissing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerMissing", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleServerMissing"}', exp_samples: []}

  - name: a server is stopped by hand
    input_series:
      - series: 'mapi_cloudscale_servers_not_running{namespace="openshift-machine-api", pod="a", machineset="app", state="stopped"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_servers_not_running{namespace="openshift-machine-api", pod="b", machineset="app", state="stopped"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleServerNotRunning"}', exp_samples: []}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleServerNotRunning"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerNotRunning", alertstate="pending", namespace="openshift-machine-api", machineset="app", state="stopped", severity="warning"}'}]}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleServerNotRunning"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleServerNotRunning", alertstate="firing", namespace="openshift-machine-api", machineset="app", state="stopped", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleServerNotRunning"}', exp_samples: []}

  - name: the provider gives up
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="too_late"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="too_late"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMachineFailed"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleMachineFailed"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineFailed", alertstate="pending", namespace="openshift-machine-api", machineset="app", reason="too_late", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleMachineFailed"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineFailed", alertstate="firing", namespace="openshift-machine-api", machineset="app", reason="too_late", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleMachineFailed"}', exp_samples: []}

  - name: the cloud refuses for an unknown reason
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="refused"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="refused"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineBlocked", alertstate="pending", namespace="openshift-machine-api", machineset="app", reason="refused", severity="warning"}'}]}
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineBlocked", alertstate="firing", namespace="openshift-machine-api", machineset="app", reason="refused", severity="warning"}'}]}
      - {eval_time: 73m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: []}

  - name: one lost answer settles in time
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="create_unknown"}'
        values: 1x6 stale
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineBlocked", alertstate="pending", namespace="openshift-machine-api", machineset="app", reason="create_unknown", severity="warning"}'}]}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: []}

  - name: routine waits and causes with their own alert
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="queued"}'
        values: 1x20
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="quota"}'
        values: 1x20
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="frozen"}'
        values: 1x20
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleMachineBlocked"}', exp_samples: []}

  - name: a Machine never gets a phase
    input_series:
      - series: 'mapi_cloudscale_oldest_step_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", step="no_phase"}'
        values: 0x17 stale
      - series: 'mapi_cloudscale_oldest_step_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="app", step="no_phase"}'
        values: _x21 0x9 stale
    promql_expr_test:
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: []}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", step="no_phase", severity="warning"}'}]}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", step="no_phase", severity="warning"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", step="no_phase", severity="warning"}'}]}
      - {eval_time: 22m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProvisioningStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", step="no_phase", severity="warning"}'}]}
      - {eval_time: 72m, expr: 'ALERTS{alertname="CloudscaleProvisioningStuck"}', exp_samples: []}

  - name: a Node never joins
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="joining"}'
        values: 0x17 stale
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="app", stage="joining"}'
        values: _x21 0x9 stale
    promql_expr_test:
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNotJoining", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNotJoining", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNotJoining", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 67m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}

  - name: a health check removes a Machine that has no Node
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="joining"}'
        values: 0x9 stale
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="never_joined"}'
        values: 0x9 1x70
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNotJoining", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 61m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}

  - name: no Node is seen to join while the nodelink controller is down
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="joining"}'
        values: 0x20
      - series: 'mapi_cloudscale_companions_healthy{namespace="openshift-machine-api", check="available"}'
        values: 0x20
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}

  - name: a Node joins and is never Ready
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="starting"}'
        values: 0x17 stale
    promql_expr_test:
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleNodeNeverReady"}', exp_samples: []}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleNodeNeverReady"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNeverReady", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleNodeNeverReady"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeNeverReady", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 54m, expr: 'ALERTS{alertname="CloudscaleNodeNeverReady"}', exp_samples: []}

  - name: a Node joins late but in time
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="joining"}'
        values: 0x11 stale
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleNodeNotJoining"}', exp_samples: []}

  - name: a Machine is replaced every few minutes
    input_series:
      - series: 'mapi_cloudscale_machine_removals_total{namespace="openshift-machine-api", machineset="app", reason="remediation"}'
        values: 0x3 1x2 2x2 3x9 4x9 5x160
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x190
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x39 3x150
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname="CloudscaleReplacementTreadmill"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleReplacementTreadmill"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleReplacementTreadmill", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleReplacementTreadmill"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleReplacementTreadmill", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 180m, expr: 'ALERTS{alertname="CloudscaleReplacementTreadmill"}', exp_samples: []}

  - name: a count is mistyped and corrected
    input_series:
      - series: 'mapi_cloudscale_machine_removals_total{namespace="openshift-machine-api", machineset="app", reason="scale_down"}'
        values: 0x3 27x40
      - series: 'mapi_cloudscale_machine_removals_total{namespace="openshift-machine-api", machineset="app", reason="remediation"}'
        values: 0x44
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="refused"}'
        values: 0x3 27x40
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x44
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x44
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleReplacementTreadmill"}', exp_samples: []}

  - name: a set stays short
    input_series:
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x70
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3 3 2x39 3x20
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}
      - {eval_time: 31m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetDegraded", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 32m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetDegraded", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 48m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}

  - name: one Node stays down while others come and go
    input_series:
      - series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", stage="down"}'
        values: 0x50 stale
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0+1x60
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x60
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x60
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}
      - {eval_time: 32m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetDegraded", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 50m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetDegraded", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}

  - name: a resize that was asked for
    input_series:
      - series: 'mapi_cloudscale_server_operations_in_progress{namespace="openshift-machine-api", machineset="app", kind="resize", step="changing_flavor"}'
        values: 1x70
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x70
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x70
    promql_expr_test:
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}
      - {eval_time: 70m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}

  - name: a stop that was asked for
    input_series:
      - series: 'mapi_cloudscale_server_operations_in_progress{namespace="openshift-machine-api", machineset="app", kind="stop", step="stopped"}'
        values: 1x70
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x70
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x70
    promql_expr_test:
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}
      - {eval_time: 70m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}

  - name: a stop excuses only its own Machine
    input_series:
      - series: 'mapi_cloudscale_server_operations_in_progress{namespace="openshift-machine-api", machineset="app", kind="stop", step="stopped"}'
        values: 1x70
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x70
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 1x70
    promql_expr_test:
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMachineSetDegraded", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}

  - name: a set is being replaced one by one
    input_series:
      - series: 'mapi_cloudscale_machine_outcomes_total{namespace="openshift-machine-api", machineset="app", outcome="ready"}'
        values: 0x9 1x9 2x9 3x9 4x9 5x10
      - series: 'mapi_cloudscale_machineset_desired_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 3x60
      - series: 'mapi_cloudscale_machineset_ready_replicas{namespace="openshift-machine-api", machineset="app"}'
        values: 2x60
    promql_expr_test:
      - {eval_time: 35m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}
      - {eval_time: 60m, expr: 'ALERTS{alertname="CloudscaleMachineSetDegraded"}', exp_samples: []}

  - name: a drain hangs, and the provider restarts meanwhile
    input_series:
      - series: 'mapi_cloudscale_oldest_step_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", step="drain"}'
        values: 0x49 stale
      - series: 'mapi_cloudscale_oldest_step_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="app", step="drain"}'
        values: _x53 0x9 stale
    promql_expr_test:
      - {eval_time: 40m, expr: 'ALERTS{alertname="CloudscaleDeletionStuck"}', exp_samples: []}
      - {eval_time: 41m, expr: 'ALERTS{alertname="CloudscaleDeletionStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleDeletionStuck", alertstate="pending", namespace="openshift-machine-api", machineset="app", step="drain", severity="warning"}'}]}
      - {eval_time: 46m, expr: 'ALERTS{alertname="CloudscaleDeletionStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleDeletionStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", step="drain", severity="warning"}'}]}
      - {eval_time: 52m, expr: 'ALERTS{alertname="CloudscaleDeletionStuck"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleDeletionStuck", alertstate="firing", namespace="openshift-machine-api", machineset="app", step="drain", severity="warning"}'}]}
      - {eval_time: 74m, expr: 'ALERTS{alertname="CloudscaleDeletionStuck"}', exp_samples: []}

  - name: a deletion lasts hours, changes its step and outlives the pod
    input_series:
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="a", machineset="app", machine="app-1", blocked_by="drain"}'
        values: 0x362 stale
      - series: 'mapi_cloudscale_machine_deletion_timestamp_seconds{namespace="openshift-machine-api", pod="b", machineset="app", machine="app-1", blocked_by="cloud"}'
        values: _x366 0x9 stale
    promql_expr_test:
      - {eval_time: 6h, expr: 'ALERTS{alertname="MachineWithOldDeletionTimestamp"}', exp_samples: []}
      - {eval_time: 6h5m, expr: 'ALERTS{alertname="MachineWithOldDeletionTimestamp"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithOldDeletionTimestamp", alertstate="pending", namespace="openshift-machine-api", machineset="app", machine="app-1", severity="warning"}'}]}
      - {eval_time: 6h6m, expr: 'ALERTS{alertname="MachineWithOldDeletionTimestamp"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="MachineWithOldDeletionTimestamp", alertstate="firing", namespace="openshift-machine-api", machineset="app", machine="app-1", severity="warning"}'}]}
      - {eval_time: 6h21m, expr: 'ALERTS{alertname="MachineWithOldDeletionTimestamp"}', exp_samples: []}

  - name: one in eight, then two in eight
    input_series:
      - series: 'mapi_cloudscale_machines_old_deletion_timestamp{namespace="openshift-machine-api", pod="a"}'
        values: 1x9 2x9 0x9
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="Machine"}'
        values: 8x30
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleManyOldDeletions"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleManyOldDeletions"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleManyOldDeletions", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleManyOldDeletions"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleManyOldDeletions", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleManyOldDeletions"}', exp_samples: []}

  - name: the autoscaler counts its cleanups
    input_series:
      - series: 'cluster_autoscaler_old_unregistered_nodes_removed_count{namespace="openshift-machine-api", pod="a"}'
        values: 0x9 1x9 2x9 3x70
    promql_expr_test:
      - {eval_time: 29m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: []}
      - {eval_time: 31m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 50m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 95m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: []}

  - name: only the provider counts them
    input_series:
      - series: 'mapi_cloudscale_failed_machine_cleanups_total{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: 0x9 4x20
      - series: 'mapi_cloudscale_machineset_info{namespace="openshift-machine-api", pod="a", machineset="app", autoscaled="true"}'
        values: 1x30
      - series: 'mapi_cloudscale_machine_removals_total{namespace="openshift-machine-api", machineset="app", reason="scale_down"}'
        values: 0x30
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}

  - name: the set is not autoscaled
    input_series:
      - series: 'mapi_cloudscale_failed_machine_cleanups_total{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: 0x9 4x20
      - series: 'mapi_cloudscale_machineset_info{namespace="openshift-machine-api", pod="a", machineset="app", autoscaled="false"}'
        values: 1x30
      - series: 'mapi_cloudscale_machine_removals_total{namespace="openshift-machine-api", machineset="app", reason="scale_down"}'
        values: 0x30
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="ClusterAutoscalerExcessiveSilentNodeCleanup"}', exp_samples: []}
