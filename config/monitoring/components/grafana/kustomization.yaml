# The dashboards, in a ConfigMap that Grafana's sidecar picks up. The JSON files are generated.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: machine-api-provider-cloudscale-grafana
    namespace: monitoring
    files:
      - machine-api-provider-cloudscale.json=dashboard.json
      - mapi-cloudscale-machineset.json=machineset.json
      - mapi-cloudscale-details.json=details.json
      - mapi-cloudscale-fleet.json=fleet.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
