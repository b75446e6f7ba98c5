title: Other resources of the cloud project
panels:
  - title: Data volumes
    type: table
    span: 4
    unit: bytes
    columns: [zone, type, owner]
    value: Size
    zeroWhile: mapi_cloudscale_cloud_list_age_seconds{list="volumes"}
    queries:
      - expr: max by (zone, type, owner) (mapi_cloudscale_cloud_data_volume_bytes)
  - title: Pool members by health
    type: table
    span: 4
    columns: [pool_name, health]
    value: Members
    zeroWhile: mapi_cloudscale_cloud_list_age_seconds{list="pools"}
    queries:
      - expr: sum by (pool_name, health) (max by (pool, pool_name, health) (mapi_cloudscale_cloud_pool_members))
  - title: Free addresses by subnet
    type: table
    span: 4
    columns: [cidr, range]
    value: Free
    queries:
      - expr: min by (cidr, range) (mapi_cloudscale_cloud_subnet_free_addresses)
