# Template sync.
groups:
  - name: cloudscale-template-sync
    rules:
      # Each change to a Machine starts the wait anew.
      - alert: CloudscaleTemplateSyncStuck
        expr: |
          group by (namespace, machineset) (
            max_over_time(mapi_cloudscale_template_sync_state{state=~"Invalid|Blocked|Waiting|Held"}[5m])
          )
          unless on (namespace, machineset) increase(mapi_cloudscale_template_sync_updates_total{object="machine"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The template of MachineSet {{ $labels.machineset }} does not reach its Machines.
          description: >-
            For ${words .for}, the template sync of MachineSet {{ $labels.machineset }} has had a wrong annotation or
            template, or a change that it may not make. The set's TemplateSync condition says which.
