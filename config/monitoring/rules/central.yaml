# For a store that several clusters write to. They read only what remote-write-fleet.yaml sends, and no
# kustomization for a cluster holds them.
groups:
  - name: cloudscale-central
    rules:
      # Pending alerts count, so that this fires in time to silence those of the clusters.
      - alert: CloudscaleOutageAcrossClusters
        expr: count(group by (${cluster}) (ALERTS{alertname="CloudscaleAPIFailing"})) >= ${.count}
        labels: {severity: warning, namespace: openshift-machine-api}
        annotations:
          summary: The cloudscale.ch API is failing for several clusters at once.
          description: >-
            {{ $value }} clusters get errors or no answer from the API, so the cause is the cloud or a network that they
            share. Running Machines are safe.
            {{ with query `group by (${cluster}) (ALERTS{alertname="CloudscaleAPIFailing"})` }}Clusters:{{ range sortByLabel "${cluster}" . }} {{ .Labels.${cluster} }}{{ end }}.{{ end }}

      # A cluster that has only lost its provider still sends the alert that says so.
      - alert: CloudscaleClusterQuiet
        expr: |
          group by (${cluster}) (last_over_time(mapi_cloudscale_leader[${.memory}]))
          unless on (${cluster}) mapi_cloudscale_leader
          unless on (${cluster}) ALERTS{alertname="CloudscaleProviderDown"}
        labels: {severity: warning, namespace: openshift-machine-api}
        annotations:
          summary: Cluster {{ $labels.${cluster} }} has stopped sending its Machine metrics.
          description: >-
            Nothing has arrived from cluster {{ $labels.${cluster} }} for ${words .for}. The cluster, its Prometheus or
            its remote write is down, and its own alerts may reach nobody. This alert ends after ${words .memory}.
