# Sends what `oc cloudscale report` and a fleet's rules and dashboard read to a central store. The series name
# MachineSets, health checks and flavors; remote-write.yaml sends no names. No kustomization includes this file:
# set the URL and the cluster's name, and merge it into config.yaml of ConfigMap openshift-monitoring/cluster-monitoring-config.
prometheusK8s:
  remoteWrite:
    - url: https://metrics.example.net/api/v1/write
      writeRelabelConfigs:
        - action: keep
          sourceLabels: [__name__, service]
          regex: "ALERTS;machine-api-provider-cloudscale|(\
            mapi_cloudscale(_usage)?:.+|\
            mapi_cloudscale_(build_info|leader|objects|inventory_up|breaker_open|blocked|orphaned_resources)|\
            mapi_cloudscale_(machines|machines_old_deletion_timestamp|oldest_unready_timestamp_seconds)|\
            mapi_cloudscale_machineset_(info|desired_replicas|ready_replicas|events_total)|\
            mapi_cloudscale_(scale_events|scale_failures|failed_machine_cleanups|cloud_requests)_total|\
            mapi_cloudscale_(machine_outcomes|machine_removals|remediations)_total|\
            mapi_cloudscale_time_to_ready_seconds_(bucket|sum|count)|\
            mapi_cloudscale_(machineset_cost_per_hour|wasted_cost_per_hour|unpriced_servers|quota_limit|quota_used)|\
            mapi_cloudscale_cloud_(vcpus|memory_bytes)|\
            mapi_machinehealthcheck_(nodes_covered|short_circuit|remediation_success_total)|\
            cluster_autoscaler_(scaled_up_nodes|scaled_down_nodes|failed_scale_ups)_total|\
            cluster_autoscaler_(old_unregistered_nodes_removed_count|skipped_scale_events_count|cluster_safe_to_autoscale)\
            );.*"
        # Each cluster needs a name of its own. Keep the other labels: instance tells one process' counters from the next.
        - {action: replace, targetLabel: cluster, replacement: my-cluster}
