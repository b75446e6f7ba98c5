# For a kube-prometheus-stack release named kube-prometheus-stack in the namespace monitoring.
# The rules and monitors go into that namespace, where OpenShift's own Prometheus does not see them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - neighbours.yaml
  - network-policy.yaml
components:
  - ../../components/stock-alerts
  - ../../components/grafana
patches:
  - target: {group: monitoring.coreos.com}
    patch: |
      - {op: replace, path: /metadata/namespace, value: monitoring}
      - {op: add, path: /metadata/labels/release, value: kube-prometheus-stack}
  # OpenShift puts the ConfigMap with its service CA into every namespace.
  - target: {kind: ServiceMonitor, name: machine-api-provider-cloudscale}
    patch: |
      - {op: add, path: /spec/endpoints/0/bearerTokenFile, value: /var/run/secrets/kubernetes.io/serviceaccount/token}
      - op: replace
        path: /spec/endpoints/0/tlsConfig
        value:
          serverName: machine-api-provider-cloudscale.openshift-machine-api.svc
          ca: {configMap: {name: openshift-service-ca.crt, key: service-ca.crt}}
      - {op: add, path: /spec/endpoints/1/bearerTokenFile, value: /var/run/secrets/kubernetes.io/serviceaccount/token}
      - op: replace
        path: /spec/endpoints/1/tlsConfig
        value:
          serverName: machine-api-provider-cloudscale.openshift-machine-api.svc
          ca: {configMap: {name: openshift-service-ca.crt, key: service-ca.crt}}
