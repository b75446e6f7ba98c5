# The nine questions of docs/explanation/telemetry.md.
#
# increase() misses the first step of a counter that was never scraped at zero, such as upstream's count of
# remediations or that of a new MachineSet. So a series that is new within the hour counts with its whole value.
groups:
  - name: cloudscale-questions
    rules:
      - record: mapi_cloudscale:remediations:increase1h
        expr: |
          round(sum by (namespace, name) (
            (max_over_time(mapi_machinehealthcheck_remediation_success_total[1h])
              unless last_over_time(mapi_machinehealthcheck_remediation_success_total[1h] offset 1h))
            or increase(mapi_machinehealthcheck_remediation_success_total[1h])
          ))
          or 0 * max by (namespace, name) (mapi_machinehealthcheck_nodes_covered)
      - record: mapi_cloudscale:remediation_short_circuited:max
        expr: max by (namespace, name) (mapi_machinehealthcheck_short_circuit)
      - record: mapi_cloudscale:nodes_covered:max
        expr: max by (namespace, name) (mapi_machinehealthcheck_nodes_covered)

      # Both sources may have counted the same Machine: compare them, do not add them.
      - record: mapi_cloudscale:silent_cleanups:increase1h
        labels: {source: provider}
        expr: |
          round(sum by (namespace, machineset) (
            (max_over_time(mapi_cloudscale_failed_machine_cleanups_total[1h])
              unless last_over_time(mapi_cloudscale_failed_machine_cleanups_total[1h] offset 1h))
            or increase(mapi_cloudscale_failed_machine_cleanups_total[1h])
          ))
      - record: mapi_cloudscale:silent_cleanups:increase1h
        labels: {source: autoscaler}
        expr: round(sum by (namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[1h])))

      - record: mapi_cloudscale:scale_events:increase1h
        expr: |
          round(sum by (namespace, machineset, direction) (
            (max_over_time(mapi_cloudscale_scale_events_total[1h])
              unless last_over_time(mapi_cloudscale_scale_events_total[1h] offset 1h))
            or increase(mapi_cloudscale_scale_events_total[1h])
          ))

      - record: mapi_cloudscale:scale_failures:increase1h
        labels: {source: provider}
        expr: |
          round(sum by (namespace, machineset, direction, reason) (
            (max_over_time(mapi_cloudscale_scale_failures_total[1h])
              unless last_over_time(mapi_cloudscale_scale_failures_total[1h] offset 1h))
            or increase(mapi_cloudscale_scale_failures_total[1h])
          )) > 0
      # The autoscaler skips a scale-down whenever the cluster is at its minimum, which is no failure.
      - record: mapi_cloudscale:scale_failures:increase1h
        labels: {source: autoscaler_limit}
        expr: |
          round(sum by (namespace, direction, reason) (
            (max_over_time(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h])
              unless last_over_time(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h] offset 1h))
            or increase(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h])
          )) > 0
      - record: mapi_cloudscale:scale_failures:increase1h
        labels: {source: autoscaler, direction: up}
        expr: |
          round(sum by (namespace, reason) (
            (max_over_time(cluster_autoscaler_failed_scale_ups_total[1h])
              unless last_over_time(cluster_autoscaler_failed_scale_ups_total[1h] offset 1h))
            or increase(cluster_autoscaler_failed_scale_ups_total[1h])
          )) > 0

      - record: mapi_cloudscale:old_deletions:ratio
        expr: |
          max by (namespace) (mapi_cloudscale_machines_old_deletion_timestamp)
          / clamp_min(max by (namespace) (mapi_cloudscale_objects{kind="Machine"}), 1)

      # The inner max counts once what two leaders report while one hands over to the other.
      - record: mapi_cloudscale:machines_by_set:sum
        expr: sum by (namespace, machineset, flavor) (max without (instance, pod) (mapi_cloudscale_machines))
      - record: mapi_cloudscale:machinesets_by_flavor:count
        expr: count by (namespace, flavor, autoscaled) (max without (instance, pod) (mapi_cloudscale_machineset_info))
      - record: mapi_cloudscale:machines_outside_sets:sum
        expr: |
          sum by (namespace) (mapi_cloudscale:machines_by_set:sum unless on (namespace, machineset) mapi_cloudscale_machineset_info)
          or 0 * max by (namespace) (mapi_cloudscale_objects{kind="Machine"})

      # 1 if a ClusterAutoscaler exists and has no MachineSet to scale, or had one a week ago and has scaled none since.
      # While the autoscaler is not scraped, any server that the provider made or removed may have been its work.
      - record: mapi_cloudscale:autoscaler_unused:bool
        expr: |
          (max(mapi_cloudscale_objects{kind="ClusterAutoscaler"}) > bool 0)
          * (
            group(max(mapi_cloudscale_objects{kind="MachineAutoscaler"}) == 0)
            or (
              group(max_over_time(mapi_cloudscale_objects{kind="MachineAutoscaler"}[1h] offset 7d) > 0)
              unless group(increase(cluster_autoscaler_scaled_up_nodes_total[7d]) > 0)
              unless group(increase(cluster_autoscaler_scaled_down_nodes_total[7d]) > 0)
              unless group(last_over_time(cluster_autoscaler_scaled_up_nodes_total[7d]) > 0
                unless last_over_time(cluster_autoscaler_scaled_up_nodes_total[1h] offset 7d))
              unless group(last_over_time(cluster_autoscaler_scaled_down_nodes_total[7d]) > 0
                unless last_over_time(cluster_autoscaler_scaled_down_nodes_total[1h] offset 7d))
              unless (
                group(increase(mapi_cloudscale_scale_events_total[7d]) > 0)
                unless group(cluster_autoscaler_cluster_safe_to_autoscale or cluster_autoscaler_scaled_up_nodes_total)
              )
            )
            or vector(0)
          )
