# Sends the eight usage series, and nothing else, to an endpoint of your choice. No kustomization includes this file:
# merge it into config.yaml of ConfigMap openshift-monitoring/cluster-monitoring-config.
prometheusK8s:
  remoteWrite:
    - url: https://metrics.example.net/api/v1/write
      writeRelabelConfigs:
        - {action: keep, sourceLabels: [__name__], regex: "mapi_cloudscale_usage:.*"}
        # Prometheus adds its external labels. Keep one of your own here if several clusters write to one endpoint.
        - {action: labelkeep, regex: "__name__|prometheus_replica"}
