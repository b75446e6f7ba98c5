# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/component: records
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: machine-api-provider-cloudscale-records
  namespace: openshift-machine-api
spec:
  groups:
  - name: cloudscale-windows-hosts
    rules:
    - expr: |
        sum by (instance) (
          rate(windows_cpu_time_seconds_total{job="machine-host-exporter", mode=~"user|privileged"}[3m])
          or rate(windows_cpu_time_total{job="machine-host-exporter", mode=~"user|privileged"}[3m])
        )
      record: instance:node_cpu:rate:sum
    - expr: |
        1 - avg by (instance) (
          rate(windows_cpu_time_seconds_total{job="machine-host-exporter", mode="idle"}[2m])
          or rate(windows_cpu_time_total{job="machine-host-exporter", mode="idle"}[2m])
        )
      record: instance:node_cpu_utilisation:rate1m
    - expr: |
        count by (instance) (
          windows_cpu_time_seconds_total{job="machine-host-exporter", mode="idle"}
          or windows_cpu_time_total{job="machine-host-exporter", mode="idle"}
        )
      record: instance:node_num_cpu:sum
    - expr: |
        max by (instance) (
          windows_memory_physical_total_bytes{job="machine-host-exporter"}
          or windows_cs_physical_memory_bytes{job="machine-host-exporter"}
        )
      record: node_memory_MemTotal_bytes
    - expr: max by (instance) (windows_memory_available_bytes{job="machine-host-exporter"})
      record: node_memory_MemAvailable_bytes
    - expr: |
        max by (instance, device, mountpoint) (
          label_replace(label_replace(windows_logical_disk_size_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
            "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
        )
      record: node_filesystem_size_bytes
    - expr: |
        max by (instance, device, mountpoint) (
          label_replace(label_replace(windows_logical_disk_free_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
            "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
        )
      record: node_filesystem_avail_bytes
    - expr: |
        max by (instance, device, mountpoint) (
          label_replace(label_replace(windows_logical_disk_free_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
            "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
        )
      record: node_filesystem_free_bytes
    - expr: |
        sum by (instance) (
          windows_logical_disk_size_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"}
          - windows_logical_disk_free_bytes{job="machine-host-exporter"}
        )
      record: instance:node_filesystem_usage:sum
    - expr: sum by (instance) (rate(windows_net_bytes_received_total{job="machine-host-exporter"}[3m]))
      record: instance:node_network_receive_bytes:rate:sum
    - expr: sum by (instance) (rate(windows_net_bytes_sent_total{job="machine-host-exporter"}[3m]))
      record: instance:node_network_transmit_bytes:rate:sum
    - expr: |
        sum by (namespace, pod) (
          sum by (container_id) (rate(windows_container_cpu_usage_seconds_total{job="machine-host-exporter"}[5m]))
          * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
        )
      record: pod:container_cpu_usage:sum
    - expr: |
        sum by (namespace, pod) (
          sum by (container_id) (windows_container_memory_usage_private_working_set_bytes{job="machine-host-exporter"})
          * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
        )
      record: container_memory_working_set_bytes
    - expr: |
        sum by (namespace, pod) (
          sum by (container_id) (windows_container_storage_writable_layer_usage_bytes{job="machine-host-exporter"})
          * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
        )
      record: pod:container_fs_usage_bytes:sum
    - expr: |
        max by (namespace, pod, interface) (
          sum by (container_id, interface) (irate(windows_container_network_receive_bytes_total{job="machine-host-exporter"}[5m]))
          * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
        )
      record: pod_interface_network:container_network_receive_bytes:irate5m
    - expr: |
        max by (namespace, pod, interface) (
          sum by (container_id, interface) (irate(windows_container_network_transmit_bytes_total{job="machine-host-exporter"}[5m]))
          * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
        )
      record: pod_interface_network:container_network_transmit_bytes_total:irate5m
  - name: cloudscale-objectives
    rules:
    - expr: |
        sum by (cluster, namespace) (increase(mapi_cloudscale_machine_outcomes_total{outcome="ready"}[7d]))
        / (sum by (cluster, namespace) (increase(mapi_cloudscale_machine_outcomes_total{outcome!="cancelled"}[7d])) > 0)
      record: mapi_cloudscale:provisioning_success:ratio7d
    - expr: |
        sum by (cluster, namespace) (increase(mapi_cloudscale_time_to_ready_seconds_bucket{le=~"600|600.0"}[7d]))
        / (sum by (cluster, namespace) (increase(mapi_cloudscale_time_to_ready_seconds_count[7d])) > 0)
      record: mapi_cloudscale:provisioning_in_time:ratio7d
  - name: cloudscale-questions
    rules:
    - expr: |
        round(sum by (namespace, name) (
          (max_over_time(mapi_machinehealthcheck_remediation_success_total[1h])
            unless last_over_time(mapi_machinehealthcheck_remediation_success_total[1h] offset 1h))
          or increase(mapi_machinehealthcheck_remediation_success_total[1h])
        ))
        or 0 * max by (namespace, name) (mapi_machinehealthcheck_nodes_covered)
      record: mapi_cloudscale:remediations:increase1h
    - expr: max by (namespace, name) (mapi_machinehealthcheck_short_circuit)
      record: mapi_cloudscale:remediation_short_circuited:max
    - expr: max by (namespace, name) (mapi_machinehealthcheck_nodes_covered)
      record: mapi_cloudscale:nodes_covered:max
    - expr: |
        round(sum by (namespace, machineset) (
          (max_over_time(mapi_cloudscale_failed_machine_cleanups_total[1h])
            unless last_over_time(mapi_cloudscale_failed_machine_cleanups_total[1h] offset 1h))
          or increase(mapi_cloudscale_failed_machine_cleanups_total[1h])
        ))
      labels:
        source: provider
      record: mapi_cloudscale:silent_cleanups:increase1h
    - expr: round(sum by (namespace) (increase(cluster_autoscaler_old_unregistered_nodes_removed_count[1h])))
      labels:
        source: autoscaler
      record: mapi_cloudscale:silent_cleanups:increase1h
    - expr: |
        round(sum by (namespace, machineset, direction) (
          (max_over_time(mapi_cloudscale_scale_events_total[1h])
            unless last_over_time(mapi_cloudscale_scale_events_total[1h] offset 1h))
          or increase(mapi_cloudscale_scale_events_total[1h])
        ))
      record: mapi_cloudscale:scale_events:increase1h
    - expr: |
        round(sum by (namespace, machineset, direction, reason) (
          (max_over_time(mapi_cloudscale_scale_failures_total[1h])
            unless last_over_time(mapi_cloudscale_scale_failures_total[1h] offset 1h))
          or increase(mapi_cloudscale_scale_failures_total[1h])
        )) > 0
      labels:
        source: provider
      record: mapi_cloudscale:scale_failures:increase1h
    - expr: |
        round(sum by (namespace, direction, reason) (
          (max_over_time(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h])
            unless last_over_time(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h] offset 1h))
          or increase(cluster_autoscaler_skipped_scale_events_count{direction="up"}[1h])
        )) > 0
      labels:
        source: autoscaler_limit
      record: mapi_cloudscale:scale_failures:increase1h
    - expr: |
        round(sum by (namespace, reason) (
          (max_over_time(cluster_autoscaler_failed_scale_ups_total[1h])
            unless last_over_time(cluster_autoscaler_failed_scale_ups_total[1h] offset 1h))
          or increase(cluster_autoscaler_failed_scale_ups_total[1h])
        )) > 0
      labels:
        direction: up
        source: autoscaler
      record: mapi_cloudscale:scale_failures:increase1h
    - expr: |
        max by (namespace) (mapi_cloudscale_machines_old_deletion_timestamp)
        / clamp_min(max by (namespace) (mapi_cloudscale_objects{kind="Machine"}), 1)
      record: mapi_cloudscale:old_deletions:ratio
    - expr: sum by (namespace, machineset, flavor) (max without (instance, pod) (mapi_cloudscale_machines))
      record: mapi_cloudscale:machines_by_set:sum
    - expr: count by (namespace, flavor, autoscaled) (max without (instance, pod)
        (mapi_cloudscale_machineset_info))
      record: mapi_cloudscale:machinesets_by_flavor:count
    - expr: |
        sum by (namespace) (mapi_cloudscale:machines_by_set:sum unless on (namespace, machineset) mapi_cloudscale_machineset_info)
        or 0 * max by (namespace) (mapi_cloudscale_objects{kind="Machine"})
      record: mapi_cloudscale:machines_outside_sets:sum
    - expr: |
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
      record: mapi_cloudscale:autoscaler_unused:bool
  - name: cloudscale-usage
    rules:
    - expr: max(mapi_cloudscale_objects{kind="Machine"})
      record: mapi_cloudscale_usage:machines:count
    - expr: max(mapi_cloudscale_objects{kind="MachineSet"})
      record: mapi_cloudscale_usage:machinesets:count
    - expr: max(mapi_cloudscale_objects{kind="MachineAutoscaler"})
      record: mapi_cloudscale_usage:machineautoscalers:count
    - expr: max(mapi_cloudscale_objects{kind="MachineHealthCheck"})
      record: mapi_cloudscale_usage:machinehealthchecks:count
    - expr: sum(cluster_autoscaler_scaled_up_nodes_total) or 0 * max(mapi_cloudscale_leader)
      record: mapi_cloudscale_usage:autoscaler_scale_ups:sum
    - expr: sum(cluster_autoscaler_scaled_down_nodes_total) or 0 * max(mapi_cloudscale_leader)
      record: mapi_cloudscale_usage:autoscaler_scale_downs:sum
    - expr: sum(max by (namespace, name) (mapi_machinehealthcheck_nodes_covered))
        or 0 * max(mapi_cloudscale_leader)
      record: mapi_cloudscale_usage:nodes_covered:sum
    - expr: sum(mapi_machinehealthcheck_remediation_success_total) or 0 * max(mapi_cloudscale_leader)
      record: mapi_cloudscale_usage:remediations:sum
