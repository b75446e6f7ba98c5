# Load balancer pools, floating IPs and data volumes.
groups:
  - name: cloudscale-pools
    rules:
      - alert: CloudscalePoolMembershipBlocked
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_pool_machines{state="blocked"}[3m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Machines of MachineSet {{ $labels.machineset }} cannot join or leave a load balancer pool.
          description: >-
            Machines of MachineSet {{ $labels.machineset }} that are not in their pools as they should be: {{ $value }}.
            One that cannot join gets no traffic, and one that cannot leave is not drained. The condition
            LoadBalancerPoolsJoined names the cause.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscalePoolMembershipBlocked.md

      - alert: CloudscaleFloatingIPAbandoned
        expr: sum by (namespace) (increase(mapi_cloudscale_floating_ip_warnings_total[15m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A server that held a floating IP was given up for deletion.
          description: >-
            Unless it has been moved, the floating IP leads nowhere once the server is gone. The event FloatingIPAssigned
            names the address. This alert ends by itself after 15 minutes.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleFloatingIPAbandoned.md

      # This fires before the default deadline, while the volumes can still be unmounted cleanly.
      - alert: CloudscaleVolumesNotDetaching
        expr: |
          count by (namespace, machineset) (max by (namespace, machineset, machine) (
            last_over_time(mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"}[2m])
          ))
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: A drained Machine of MachineSet {{ $labels.machineset }} still has data volumes attached.
          description: >-
            Machines of MachineSet {{ $labels.machineset }} that wait for data volumes to detach: {{ $value }}. At the
            deadline, by default 10 minutes after the drain, the server is deleted with the volumes still in use.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleVolumesNotDetaching.md
