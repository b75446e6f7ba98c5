# Drift and rolling replacement.
groups:
  - name: cloudscale-rollout
    rules:
      - alert: CloudscaleMachinesOutdated
        expr: |
          max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_outdated_machines[5m])) > 0
          unless on (namespace, machineset) max_over_time(mapi_cloudscale_rollout_state{state=~"Replacing|OutsideWindow"}[5m])
        labels: {severity: info}
        annotations:
          summary: MachineSet {{ $labels.machineset }} has Machines that differ from its template.
          description: >-
            For ${words .for}, Machines of MachineSet {{ $labels.machineset }} have not been what its template asks for, and
            nothing is replacing them. The Drifted condition of each names the fields.

      - alert: CloudscaleRolloutHalted
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: The rolling replacement of MachineSet {{ $labels.machineset }} has halted.
          description: >-
            A new Machine of MachineSet {{ $labels.machineset }} failed, so the old ones stay. A scale-up or a health
            check would use the same template. The set's RollingReplacement condition gives the cause.

      - alert: CloudscaleRolloutBlocked
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state=~"Invalid|Blocked"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: The rolling replacement of MachineSet {{ $labels.machineset }} cannot work.
          description: >-
            MachineSet {{ $labels.machineset }} has a wrong annotation or template, a Machine serves something that its
            successor would not, or the API server refuses a step. The set's RollingReplacement condition says which.

      # Each Machine that is replaced or resized starts the wait anew.
      - alert: CloudscaleRolloutStalled
        expr: |
          group by (namespace, machineset) (
            max_over_time(mapi_cloudscale_rollout_taken_out_timestamp_seconds[5m])
            or max_over_time(mapi_cloudscale_rollout_state{state=~"Waiting|Held"}[5m])
          )
          unless on (namespace, machineset) increase(mapi_cloudscale_rollout_steps_total{step=~"replaced|resized"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The rolling replacement of MachineSet {{ $labels.machineset }} makes no progress.
          description: >-
            For ${words .for}, MachineSet {{ $labels.machineset }} has been waiting, or has had a candidate outside
            the set, where it is billed and has no health check.
