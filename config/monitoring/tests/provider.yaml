rule_files: [../rules/provider.yaml]
evaluation_interval: 1m
tests:
  - name: a standby alone is no leader
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", pod="a"}'
        values: 1 1 stale
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", pod="b"}'
        values: 0x11 1x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleProviderDown"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleProviderDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProviderDown", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleProviderDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProviderDown", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 27m, expr: 'ALERTS{alertname="CloudscaleProviderDown"}', exp_samples: []}

  - name: nothing is scraped
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", pod="a"}'
        values: 1 stale
    promql_expr_test:
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleProviderDown"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProviderDown", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}

  - name: most requests fail
    input_series:
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", pod="a", outcome="ok"}'
        values: 0 2 4x18 6+2x10
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", pod="a", outcome="timeout"}'
        values: 0 0 0+3x18 54x10
    promql_expr_test:
      - {eval_time: 2m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 13m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 40m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: refusals and missing servers are no outage
    input_series:
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", pod="a", outcome="refused"}'
        values: 0+9x15
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", pod="a", outcome="not_found"}'
        values: 0+9x15
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", pod="a", outcome="server"}'
        values: 0+1x15
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: lists fail while nothing is sent
    input_series:
      - series: 'mapi_cloudscale_inventory_up{namespace="openshift-machine-api", pod="a", secret="token"}'
        values: 1 1 0x3 stale
      - series: 'mapi_cloudscale_inventory_up{namespace="openshift-machine-api", pod="b", secret="token"}'
        values: _x8 0x23 1x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: only writes fail
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="cloud_unavailable"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="cloud_unavailable"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: a revoked token is no outage
    input_series:
      - series: 'mapi_cloudscale_inventory_up{namespace="openshift-machine-api", pod="a", secret="token"}'
        values: 0x15
      - series: 'mapi_cloudscale_token_healthy{namespace="openshift-machine-api", pod="a", secret="token", access="read"}'
        values: 0x15
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: the token is read-only
    input_series:
      - series: 'mapi_cloudscale_token_healthy{namespace="openshift-machine-api", pod="a", secret="token", access="read"}'
        values: 1x30
      - series: 'mapi_cloudscale_token_healthy{namespace="openshift-machine-api", pod="a", secret="token", access="write"}'
        values: 1 1 0x9 1x10
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCredentialsUnusable", alertstate="pending", namespace="openshift-machine-api", reason="credentials", severity="warning"}'}]}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCredentialsUnusable", alertstate="firing", namespace="openshift-machine-api", reason="credentials", severity="warning"}'}]}
      - {eval_time: 31m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: []}

  - name: the token is of another project
    input_series:
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="a", machineset="app", reason="project_unverified"}'
        values: _ _ 1x3 stale
      - series: 'mapi_cloudscale_blocked{namespace="openshift-machine-api", pod="b", machineset="app", reason="project_unverified"}'
        values: _x8 1x23 stale
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCredentialsUnusable", alertstate="pending", namespace="openshift-machine-api", reason="project_unverified", severity="warning"}'}]}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleCredentialsUnusable", alertstate="firing", namespace="openshift-machine-api", reason="project_unverified", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleCredentialsUnusable"}', exp_samples: []}

  - name: the breaker trips
    input_series:
      - series: 'mapi_cloudscale_breaker_open{namespace="openshift-machine-api", pod="a"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_breaker_open{namespace="openshift-machine-api", pod="b"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleBreakerOpen"}', exp_samples: []}
      - {eval_time: 2m, expr: 'ALERTS{alertname="CloudscaleBreakerOpen"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleBreakerOpen", alertstate="pending", namespace="openshift-machine-api", severity="critical"}'}]}
      - {eval_time: 3m, expr: 'ALERTS{alertname="CloudscaleBreakerOpen"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleBreakerOpen", alertstate="firing", namespace="openshift-machine-api", severity="critical"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleBreakerOpen"}', exp_samples: []}

  - name: writes are frozen
    input_series:
      - series: 'mapi_cloudscale_cloud_writes_frozen{namespace="openshift-machine-api", pod="a"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_cloud_writes_frozen{namespace="openshift-machine-api", pod="b"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleWritesFrozen"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="CloudscaleWritesFrozen"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleWritesFrozen", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 7m, expr: 'ALERTS{alertname="CloudscaleWritesFrozen"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleWritesFrozen", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 53m, expr: 'ALERTS{alertname="CloudscaleWritesFrozen"}', exp_samples: []}

  - name: a stray server
    input_series:
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="a", kind="server"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="b", kind="server"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="pending", namespace="openshift-machine-api", kind="server", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="firing", namespace="openshift-machine-api", kind="server", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}

  - name: a stray duplicate_server
    input_series:
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="a", kind="duplicate_server"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="b", kind="duplicate_server"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="pending", namespace="openshift-machine-api", kind="duplicate_server", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="firing", namespace="openshift-machine-api", kind="duplicate_server", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}

  - name: a stray server_group
    input_series:
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="a", kind="server_group"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="b", kind="server_group"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="pending", namespace="openshift-machine-api", kind="server_group", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="firing", namespace="openshift-machine-api", kind="server_group", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}

  - name: a stray pool_member
    input_series:
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="a", kind="pool_member"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="b", kind="pool_member"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="pending", namespace="openshift-machine-api", kind="pool_member", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleStrayServers", alertstate="firing", namespace="openshift-machine-api", kind="pool_member", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}

  - name: a Node without a Machine is no stray
    input_series:
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="a", kind="adoptable_server"}'
        values: 0 0 1x3 stale
      - series: 'mapi_cloudscale_orphaned_resources{namespace="openshift-machine-api", pod="b", kind="adoptable_server"}'
        values: _x8 1x23 0x20
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleNodeWithoutMachine"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleNodeWithoutMachine"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeWithoutMachine", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleStrayServers"}', exp_samples: []}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleNodeWithoutMachine"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleNodeWithoutMachine", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleNodeWithoutMachine"}', exp_samples: []}

  - name: the sweep stops
    input_series:
      - series: 'mapi_cloudscale_sweep_age_seconds{namespace="openshift-machine-api", pod="a"}'
        values: 0+60x20 5x5
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertname="CloudscaleSweepStale"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleSweepStale"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleSweepStale", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleSweepStale"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleSweepStale", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 21m, expr: 'ALERTS{alertname="CloudscaleSweepStale"}', exp_samples: []}

  - name: the first cloud error has no earlier sample
    input_series:
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", outcome="ok"}'
        values: 7x10
      - series: 'mapi_cloudscale_cloud_requests_total{namespace="openshift-machine-api", outcome="throttled"}'
        values: _x5 1x5
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}
      - {eval_time: 5m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleAPIFailing", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}

  - name: three lists fail, three minutes apart
    input_series:
      - series: 'mapi_cloudscale_inventory_up{namespace="openshift-machine-api", secret="token"}'
        values: 1 0 1 1 0 1 1 0 1x5
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleAPIFailing"}', exp_samples: []}

  - name: a provider keeps restarting
    input_series:
      - series: 'process_start_time_seconds{namespace="openshift-machine-api", job="machine-api-provider-cloudscale", instance="a"}'
        values: 0x4 300x4 600x4 900x70
      - series: 'mapi_cloudscale_build_info{namespace="openshift-machine-api", instance="a"}'
        values: 1x85
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertname="CloudscaleProviderCrashLooping"}', exp_samples: []}
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleProviderCrashLooping"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProviderCrashLooping", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 16m, expr: 'ALERTS{alertname="CloudscaleProviderCrashLooping"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleProviderCrashLooping", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 70m, expr: 'ALERTS{alertname="CloudscaleProviderCrashLooping"}', exp_samples: []}

  - name: two providers lead
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="a"}'
        values: 1x50
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="b"}'
        values: 0 0 1x19 0x28
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="CloudscaleMultipleLeaders"}', exp_samples: []}
      - {eval_time: 11m, expr: 'ALERTS{alertname="CloudscaleMultipleLeaders"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMultipleLeaders", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 12m, expr: 'ALERTS{alertname="CloudscaleMultipleLeaders"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleMultipleLeaders", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 38m, expr: 'ALERTS{alertname="CloudscaleMultipleLeaders"}', exp_samples: []}

  - name: two Prometheus replicas report one leader
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="a", prometheus_replica="0"}'
        values: 1x20
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", instance="a", prometheus_replica="1"}'
        values: 1x20
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="CloudscaleMultipleLeaders"}', exp_samples: []}
