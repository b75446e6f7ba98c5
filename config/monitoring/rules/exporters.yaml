# Exporters on the hosts.
groups:
  - name: cloudscale-host-exporters
    rules:
      - alert: CloudscaleHostExporterDown
        expr: max by (namespace, machineset, node) (label_replace(up{job="machine-host-exporter"}, "node", "$1", "instance", "(.*)")) == 0
        labels: {severity: warning}
        annotations:
          summary: The exporter on {{ $labels.node }} cannot be scraped.
          description: >-
            Prometheus has had no figures from host {{ $labels.node }} of MachineSet {{ $labels.machineset }} for
            ${words .for}. The exporter is not running, or a firewall or a certificate is in the way.

      - alert: CloudscaleHostExporterMisconfigured
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_host_exporter_state{state!="Published"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: Prometheus is not told of every host of MachineSet {{ $labels.machineset }}.
          description: >-
            MachineSet {{ $labels.machineset }} asks for its hosts to be scraped, and the provider cannot arrange it.
            The set's HostExporter condition gives the cause.

  # windows_exporter's figures, under the names that the OpenShift console reads for Linux. The raw CPU and network
  # counters are not renamed, as the cluster's own rules would then record the same sums a second time.
  - name: cloudscale-windows-hosts
    rules:
      # Cores in use. Privileged time includes the modes dpc and interrupt. The counter has had two names.
      - record: instance:node_cpu:rate:sum
        expr: |
          sum by (instance) (
            rate(windows_cpu_time_seconds_total{job="machine-host-exporter", mode=~"user|privileged"}[3m])
            or rate(windows_cpu_time_total{job="machine-host-exporter", mode=~"user|privileged"}[3m])
          )

      # Two minutes, so that one late scrape leaves no gap.
      - record: instance:node_cpu_utilisation:rate1m
        expr: |
          1 - avg by (instance) (
            rate(windows_cpu_time_seconds_total{job="machine-host-exporter", mode="idle"}[2m])
            or rate(windows_cpu_time_total{job="machine-host-exporter", mode="idle"}[2m])
          )

      - record: instance:node_num_cpu:sum
        expr: |
          count by (instance) (
            windows_cpu_time_seconds_total{job="machine-host-exporter", mode="idle"}
            or windows_cpu_time_total{job="machine-host-exporter", mode="idle"}
          )

      - record: node_memory_MemTotal_bytes
        expr: |
          max by (instance) (
            windows_memory_physical_total_bytes{job="machine-host-exporter"}
            or windows_cs_physical_memory_bytes{job="machine-host-exporter"}
          )

      - record: node_memory_MemAvailable_bytes
        expr: max by (instance) (windows_memory_available_bytes{job="machine-host-exporter"})

      # Volumes without a drive letter are the small ones for booting and recovery.
      - record: node_filesystem_size_bytes
        expr: |
          max by (instance, device, mountpoint) (
            label_replace(label_replace(windows_logical_disk_size_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
              "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
          )

      - record: node_filesystem_avail_bytes
        expr: |
          max by (instance, device, mountpoint) (
            label_replace(label_replace(windows_logical_disk_free_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
              "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
          )

      - record: node_filesystem_free_bytes
        expr: |
          max by (instance, device, mountpoint) (
            label_replace(label_replace(windows_logical_disk_free_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"},
              "device", "$1", "volume", "(.*)"), "mountpoint", "$1", "volume", "(.*)")
          )

      - record: instance:node_filesystem_usage:sum
        expr: |
          sum by (instance) (
            windows_logical_disk_size_bytes{job="machine-host-exporter", volume!~"HarddiskVolume.*"}
            - windows_logical_disk_free_bytes{job="machine-host-exporter"}
          )

      - record: instance:node_network_receive_bytes:rate:sum
        expr: sum by (instance) (rate(windows_net_bytes_received_total{job="machine-host-exporter"}[3m]))

      - record: instance:node_network_transmit_bytes:rate:sum
        expr: sum by (instance) (rate(windows_net_bytes_sent_total{job="machine-host-exporter"}[3m]))

      # kube-state-metrics names a container's Pod: not every release of the exporter does.
      - record: pod:container_cpu_usage:sum
        expr: |
          sum by (namespace, pod) (
            sum by (container_id) (rate(windows_container_cpu_usage_seconds_total{job="machine-host-exporter"}[5m]))
            * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
          )

      # Without a container label, it is the figure of the whole Pod.
      - record: container_memory_working_set_bytes
        expr: |
          sum by (namespace, pod) (
            sum by (container_id) (windows_container_memory_usage_private_working_set_bytes{job="machine-host-exporter"})
            * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
          )

      - record: pod:container_fs_usage_bytes:sum
        expr: |
          sum by (namespace, pod) (
            sum by (container_id) (windows_container_storage_writable_layer_usage_bytes{job="machine-host-exporter"})
            * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
          )

      # The containers of a Pod share its interfaces, so their figures are not added up.
      - record: pod_interface_network:container_network_receive_bytes:irate5m
        expr: |
          max by (namespace, pod, interface) (
            sum by (container_id, interface) (irate(windows_container_network_receive_bytes_total{job="machine-host-exporter"}[5m]))
            * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
          )

      - record: pod_interface_network:container_network_transmit_bytes_total:irate5m
        expr: |
          max by (namespace, pod, interface) (
            sum by (container_id, interface) (irate(windows_container_network_transmit_bytes_total{job="machine-host-exporter"}[5m]))
            * on (container_id) group_left (namespace, pod) group by (container_id, namespace, pod) (kube_pod_container_info{container_id!=""})
          )
