rule_files: [../rules/exporters.yaml]
evaluation_interval: 1m
tests:
  - name: an exporter stops
    input_series:
      - series: 'up{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1"}'
        values: 1 1 0x35 1x5
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: []}
      - {eval_time: 31m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleHostExporterDown", alertstate="pending", namespace="openshift-machine-api", machineset="app", node="win-1", severity="warning"}'}]}
      - {eval_time: 32m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleHostExporterDown", alertstate="firing", namespace="openshift-machine-api", machineset="app", node="win-1", severity="warning"}'}]}
      - {eval_time: 39m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: []}

  - name: a new host takes a while to boot
    input_series:
      - series: 'up{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1"}'
        values: 0x20 1x20
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleHostExporterDown", alertstate="pending", namespace="openshift-machine-api", machineset="app", node="win-1", severity="warning"}'}]}
      - {eval_time: 31m, expr: 'ALERTS{alertname="CloudscaleHostExporterDown"}', exp_samples: []}

  - name: a Secret is missing
    input_series:
      - series: 'mapi_cloudscale_host_exporter_state{namespace="openshift-machine-api", machineset="app", state="Published"}'
        values: 1 1 stale _x15 1x10
      - series: 'mapi_cloudscale_host_exporter_state{namespace="openshift-machine-api", machineset="app", state="SecretMissing"}'
        values: _ _ 1x15 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured", alertstate="pending", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured", alertstate="firing", namespace="openshift-machine-api", machineset="app", severity="warning"}'}]}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleHostExporterMisconfigured"}', exp_samples: []}

  - name: a node's figures
    input_series:
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="idle"}'
        values: 0+45x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="user"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="privileged"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="dpc"}'
        values: 0+3x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="idle"}'
        values: 0+45x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="user"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="privileged"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="dpc"}'
        values: 0+3x6
      - series: 'windows_memory_physical_total_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1"}'
        values: 16000x6
      - series: 'windows_memory_available_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1"}'
        values: 4000x6
      - series: 'windows_logical_disk_size_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", volume="C:"}'
        values: 1000x6
      - series: 'windows_logical_disk_free_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", volume="C:"}'
        values: 300x6
      - series: 'windows_logical_disk_size_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", volume="HarddiskVolume1"}'
        values: 10x6
      - series: 'windows_logical_disk_free_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", volume="HarddiskVolume1"}'
        values: 1x6
      - series: 'windows_net_bytes_received_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", nic="a"}'
        values: 0+600x6
      - series: 'windows_net_bytes_received_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", nic="b"}'
        values: 0+60x6
      - series: 'windows_net_bytes_sent_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", nic="a"}'
        values: 0+120x6
      - series: 'windows_memory_available_bytes{job="windows-exporter", instance="scraped-by-another"}'
        values: 1x6
    promql_expr_test:
      - {eval_time: 6m, expr: 'instance:node_cpu:rate:sum', exp_samples: [
          {value: 0.5, labels: 'instance:node_cpu:rate:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_cpu_utilisation:rate1m', exp_samples: [
          {value: 0.25, labels: 'instance:node_cpu_utilisation:rate1m{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_num_cpu:sum', exp_samples: [
          {value: 2, labels: 'instance:node_num_cpu:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'node_memory_MemTotal_bytes', exp_samples: [
          {value: 16000, labels: 'node_memory_MemTotal_bytes{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'node_memory_MemAvailable_bytes', exp_samples: [
          {value: 4000, labels: 'node_memory_MemAvailable_bytes{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'node_filesystem_size_bytes', exp_samples: [
          {value: 1000, labels: 'node_filesystem_size_bytes{instance="win-1", device="C:", mountpoint="C:"}'}]}
      - {eval_time: 6m, expr: 'node_filesystem_avail_bytes', exp_samples: [
          {value: 300, labels: 'node_filesystem_avail_bytes{instance="win-1", device="C:", mountpoint="C:"}'}]}
      - {eval_time: 6m, expr: 'node_filesystem_free_bytes', exp_samples: [
          {value: 300, labels: 'node_filesystem_free_bytes{instance="win-1", device="C:", mountpoint="C:"}'}]}
      - {eval_time: 6m, expr: 'instance:node_filesystem_usage:sum', exp_samples: [
          {value: 700, labels: 'instance:node_filesystem_usage:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_network_receive_bytes:rate:sum', exp_samples: [
          {value: 11, labels: 'instance:node_network_receive_bytes:rate:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_network_transmit_bytes:rate:sum', exp_samples: [
          {value: 2, labels: 'instance:node_network_transmit_bytes:rate:sum{instance="win-1"}'}]}

  - name: an older exporter's names
    input_series:
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="idle"}'
        values: 0+45x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="user"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="privileged"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,0", mode="dpc"}'
        values: 0+3x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="idle"}'
        values: 0+45x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="user"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="privileged"}'
        values: 0+7.5x6
      - series: 'windows_cpu_time_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", core="0,1", mode="dpc"}'
        values: 0+3x6
      - series: 'windows_cs_physical_memory_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1"}'
        values: 16000x6
    promql_expr_test:
      - {eval_time: 6m, expr: 'instance:node_cpu:rate:sum', exp_samples: [
          {value: 0.5, labels: 'instance:node_cpu:rate:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_cpu_utilisation:rate1m', exp_samples: [
          {value: 0.25, labels: 'instance:node_cpu_utilisation:rate1m{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'instance:node_num_cpu:sum', exp_samples: [
          {value: 2, labels: 'instance:node_num_cpu:sum{instance="win-1"}'}]}
      - {eval_time: 6m, expr: 'node_memory_MemTotal_bytes', exp_samples: [
          {value: 16000, labels: 'node_memory_MemTotal_bytes{instance="win-1"}'}]}

  - name: a Pod of two containers, while kube-state-metrics is replaced
    input_series:
      - series: 'kube_pod_container_info{namespace="shop", pod="iis", container="a", container_id="containerd://a", instance="ksm-1"}'
        values: 1x6
      - series: 'kube_pod_container_info{namespace="shop", pod="iis", container="a", container_id="containerd://a", instance="ksm-2"}'
        values: 1x6
      - series: 'windows_container_cpu_usage_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://a"}'
        values: 0+15x6
      - series: 'windows_container_memory_usage_private_working_set_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://a"}'
        values: 300x6
      - series: 'windows_container_storage_writable_layer_usage_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://a"}'
        values: 40x6
      - series: 'windows_container_network_receive_bytes_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://a", interface="eth"}'
        values: 0+600x6
      - series: 'windows_container_network_transmit_bytes_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://a", interface="eth"}'
        values: 0+1200x6
      - series: 'kube_pod_container_info{namespace="shop", pod="iis", container="b", container_id="containerd://b", instance="ksm-1"}'
        values: 1x6
      - series: 'windows_container_cpu_usage_seconds_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://b"}'
        values: 0+15x6
      - series: 'windows_container_memory_usage_private_working_set_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://b"}'
        values: 300x6
      - series: 'windows_container_storage_writable_layer_usage_bytes{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://b"}'
        values: 40x6
      - series: 'windows_container_network_receive_bytes_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://b", interface="eth"}'
        values: 0+600x6
      - series: 'windows_container_network_transmit_bytes_total{job="machine-host-exporter", namespace="openshift-machine-api", machineset="app", instance="win-1", container_id="containerd://b", interface="eth"}'
        values: 0+1200x6
    promql_expr_test:
      - {eval_time: 6m, expr: 'pod:container_cpu_usage:sum', exp_samples: [
          {value: 0.5, labels: 'pod:container_cpu_usage:sum{namespace="shop", pod="iis"}'}]}
      - {eval_time: 6m, expr: 'container_memory_working_set_bytes', exp_samples: [
          {value: 600, labels: 'container_memory_working_set_bytes{namespace="shop", pod="iis"}'}]}
      - {eval_time: 6m, expr: 'pod:container_fs_usage_bytes:sum', exp_samples: [
          {value: 80, labels: 'pod:container_fs_usage_bytes:sum{namespace="shop", pod="iis"}'}]}
      - {eval_time: 6m, expr: 'pod_interface_network:container_network_receive_bytes:irate5m', exp_samples: [
          {value: 10, labels: 'pod_interface_network:container_network_receive_bytes:irate5m{namespace="shop", pod="iis", interface="eth"}'}]}
      - {eval_time: 6m, expr: 'pod_interface_network:container_network_transmit_bytes_total:irate5m', exp_samples: [
          {value: 20, labels: 'pod_interface_network:container_network_transmit_bytes_total:irate5m{namespace="shop", pod="iis", interface="eth"}'}]}
