# Work on running servers.
groups:
  - name: cloudscale-operations
    rules:
      - alert: CloudscaleServerOperationStuck
        expr: |
          group by (namespace, machineset) (
            max_over_time(mapi_cloudscale_server_operations_blocked{reason!="BeyondRepair"}[5m])
            or max_over_time((time() - mapi_cloudscale_server_operation_step_timestamp_seconds{step!="stopped"})[5m:1m]) > 25 * 60
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work on a server of MachineSet {{ $labels.machineset }} does not go on.
          description: >-
            A start, stop, reboot, resize or repair in MachineSet {{ $labels.machineset }} is held up, and its Node may
            be out of service. The Machine's ServerOperation condition says why.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleServerOperationStuck.md

      - alert: CloudscaleRepairFailed
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_server_operations_blocked{reason="BeyondRepair"}[5m]))
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A Machine of MachineSet {{ $labels.machineset }} is beyond repair, and is not replaced.
          description: >-
            The repair of a Machine of MachineSet {{ $labels.machineset }} has failed, or was needed too often. Nothing
            replaces it, so it stays sick until a person acts.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleRepairFailed.md
