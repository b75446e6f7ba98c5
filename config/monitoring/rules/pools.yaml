# Load balancer pools, floating IPs and data volumes.
groups:
  - name: cloudscale-pools
    rules:
      - alert: CloudscalePoolMembershipBlocked
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_pool_machines{state="blocked"}[3m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Machines ${ofSet} cannot join or leave a load balancer pool.
          description: >-
            Machines ${ofSet} that are not in their pools as they should be: {{ $value }}.
            One that cannot join gets no traffic, and one that cannot leave is not drained. The condition
            LoadBalancerPoolsJoined names the cause.

      - alert: CloudscaleFloatingIPAbandoned
        expr: sum by (namespace) (increase(mapi_cloudscale_floating_ip_warnings_total[${.window}])) > 0
        labels: {severity: warning}
        annotations:
          summary: A server that held a floating IP was given up for deletion.
          description: >-
            Unless it has been moved, the floating IP leads nowhere once the server is gone. The event FloatingIPAssigned
            names the address. This alert ends by itself after ${words .window}.

      # This times one Machine, and fires before the default deadline, while the volumes can still be unmounted cleanly.
      - alert: CloudscaleVolumesNotDetaching
        expr: |
          count by (namespace, machineset) (
            group by (namespace, machineset, machine) (mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"})
            and group by (namespace, machineset, machine) (
              mapi_cloudscale_machine_deletion_timestamp_seconds{blocked_by="volumes"} offset ${.age}
            )
          )
        labels: {severity: warning}
        annotations:
          summary: A drained Machine ${ofSet} still has data volumes attached.
          description: >-
            Machines ${ofSet} that have waited over ${words .age} for data volumes to detach: {{ $value }}. At the
            deadline, by default 10 minutes after the drain, the server is deleted with the volumes still in use.
