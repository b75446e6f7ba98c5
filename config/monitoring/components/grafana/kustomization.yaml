# The dashboard, in a ConfigMap that Grafana's sidecar picks up. dashboard.json is generated.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: machine-api-provider-cloudscale-grafana
    namespace: monitoring
    files:
      - machine-api-provider-cloudscale.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
