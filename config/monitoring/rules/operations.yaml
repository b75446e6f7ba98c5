# Work on running servers.
groups:
  - name: cloudscale-operations
    rules:
      - alert: CloudscaleServerOperationStuck
        expr: |
          group by (namespace, machineset) (
            max_over_time(mapi_cloudscale_server_operations_blocked{reason!="BeyondRepair"}[5m])
            or max_over_time((time() - mapi_cloudscale_server_operation_step_timestamp_seconds{step!="stopped"})[5m:1m]) > ${seconds .age}
          )
        labels: {severity: warning}
        annotations:
          summary: Work on a server ${ofSet} does not go on.
          description: >-
            A start, stop, reboot, resize or repair of a Machine ${ofSet} is held up, and its Node may
            be out of service. The Machine's ServerOperation condition says why.

      - alert: CloudscaleRepairFailed
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_server_operations_blocked{reason="BeyondRepair"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: A Machine ${ofSet} is beyond repair, and is not replaced.
          description: >-
            The repair of a Machine ${ofSet} has failed, or was needed too often. Nothing
            replaces it, so it stays sick until a person acts.
