rule_files: [../rules/central.yaml]
evaluation_interval: 1m
tests:
  - name: the API fails for one cluster, and then for two
    input_series:
      - series: 'ALERTS{namespace="openshift-machine-api", alertname="CloudscaleAPIFailing", alertstate="firing", cluster="a"}'
        values: 1x50
      - series: 'ALERTS{namespace="openshift-machine-api", alertname="CloudscaleAPIFailing", alertstate="firing", cluster="b"}'
        values: _x10 1x14 stale
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleOutageAcrossClusters"}', exp_samples: []}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleOutageAcrossClusters"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleOutageAcrossClusters", alertstate="pending", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 17m, expr: 'ALERTS{alertname="CloudscaleOutageAcrossClusters"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleOutageAcrossClusters", alertstate="firing", namespace="openshift-machine-api", severity="warning"}'}]}
      - {eval_time: 41m, expr: 'ALERTS{alertname="CloudscaleOutageAcrossClusters"}', exp_samples: []}

  - name: one cluster stops sending
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", cluster="a"}'
        values: 1x50
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", cluster="b"}'
        values: 1x5 _x30 1x10
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="CloudscaleClusterQuiet"}', exp_samples: []}
      - {eval_time: 10m, expr: 'ALERTS{alertname="CloudscaleClusterQuiet"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleClusterQuiet", alertstate="pending", namespace="openshift-machine-api", cluster="b", severity="warning"}'}]}
      - {eval_time: 25m, expr: 'ALERTS{alertname="CloudscaleClusterQuiet"}', exp_samples: [
          {value: 1, labels: 'ALERTS{alertname="CloudscaleClusterQuiet", alertstate="firing", namespace="openshift-machine-api", cluster="b", severity="warning"}'}]}
      - {eval_time: 36m, expr: 'ALERTS{alertname="CloudscaleClusterQuiet"}', exp_samples: []}

  - name: one cluster has only lost its provider
    input_series:
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", cluster="b"}'
        values: 1x5
      - series: 'ALERTS{namespace="openshift-machine-api", alertname="CloudscaleProviderDown", alertstate="firing", cluster="b"}'
        values: _x6 1x40
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="CloudscaleClusterQuiet"}', exp_samples: []}
