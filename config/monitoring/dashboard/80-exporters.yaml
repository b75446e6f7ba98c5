title: Exporters on the hosts
panels:
  - title: Hosts scraped
    type: graph
    span: 4
    queries:
      - expr: sum by (machineset) (up{job="machine-host-exporter"})
        legend: '{{machineset}} up'
      - expr: max by (machineset) (mapi_cloudscale_host_exporter_targets)
        legend: '{{machineset}} listed'
  - title: Host CPU in use
    type: graph
    span: 4
    unit: percentunit
    queries:
      - expr: instance:node_cpu_utilisation:rate1m and on (instance) up{job="machine-host-exporter"}
        legend: '{{instance}}'
  - title: Host memory in use
    type: graph
    span: 4
    unit: percentunit
    queries:
      - expr: (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes) and on (instance) up{job="machine-host-exporter"}
        legend: '{{instance}}'
  - title: Host filesystems in use
    type: graph
    span: 6
    unit: percentunit
    queries:
      - expr: (1 - node_filesystem_avail_bytes / node_filesystem_size_bytes) and on (instance) up{job="machine-host-exporter"}
        legend: '{{instance}} {{mountpoint}}'
  - title: Host network, bytes a second
    type: graph
    span: 6
    unit: bytes
    queries:
      - expr: instance:node_network_receive_bytes:rate:sum and on (instance) up{job="machine-host-exporter"}
        legend: '{{instance}} in'
      - expr: instance:node_network_transmit_bytes:rate:sum and on (instance) up{job="machine-host-exporter"}
        legend: '{{instance}} out'
