# Generated from config/monitoring by "go generate ./config/monitoring".
groups:
- name: cloudscale-central
  rules:
  - alert: CloudscaleOutageAcrossClusters
    annotations:
      description: '{{ $value }} clusters get errors or no answer from the API, so
        the cause is the cloud or a network that they share. Running Machines are
        safe. {{ with query `group by (cluster) (ALERTS{alertname="CloudscaleAPIFailing"})`
        }}Clusters:{{ range sortByLabel "cluster" . }} {{ .Labels.cluster }}{{ end
        }}.{{ end }}'
      runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleOutageAcrossClusters.md
      summary: The cloudscale.ch API is failing for several clusters at once.
    expr: count(group by (cluster) (ALERTS{alertname="CloudscaleAPIFailing"})) >=
      2
    for: 7m
    keep_firing_for: 15m
    labels:
      namespace: openshift-machine-api
      service: machine-api-provider-cloudscale
      severity: warning
  - alert: CloudscaleClusterQuiet
    annotations:
      description: Nothing has arrived from cluster {{ $labels.cluster }} for 15 minutes.
        The cluster, its Prometheus or its remote write is down, and its own alerts
        may reach nobody. This alert ends after 1 day.
      runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleClusterQuiet.md
      summary: Cluster {{ $labels.cluster }} has stopped sending its Machine metrics.
    expr: |
      group by (cluster) (last_over_time(mapi_cloudscale_leader[1d]))
      unless on (cluster) mapi_cloudscale_leader
      unless on (cluster) ALERTS{alertname="CloudscaleProviderDown"}
    for: 15m
    labels:
      namespace: openshift-machine-api
      service: machine-api-provider-cloudscale
      severity: warning
