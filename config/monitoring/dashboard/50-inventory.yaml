title: Cloud inventory of this cluster
panels:
  - title: vCPUs
    type: singlestat
    span: 3
    queries:
      - expr: sum(mapi_cloudscale_cloud_vcpus{owner="cluster"})
  - title: Memory
    type: singlestat
    span: 3
    unit: bytes
    queries:
      - expr: sum(mapi_cloudscale_cloud_memory_bytes{owner="cluster"})
  - title: Root disks
    type: singlestat
    span: 3
    unit: bytes
    queries:
      - expr: sum(mapi_cloudscale_cloud_root_disk_bytes{owner="cluster"})
  - title: GPUs
    type: singlestat
    span: 3
    queries:
      - expr: sum(mapi_cloudscale_cloud_gpus{owner="cluster"})
  - title: Servers by flavor
    type: graph
    span: 6
    stack: true
    queries:
      - expr: sum by (flavor) (mapi_cloudscale_cloud_servers{owner="cluster"})
        legend: '{{flavor}}'
  - title: Servers by zone and state
    type: table
    span: 6
    columns: [zone, flavor, state]
    value: Servers
    queries:
      - expr: sum by (zone, flavor, state) (mapi_cloudscale_cloud_servers{owner="cluster"})
