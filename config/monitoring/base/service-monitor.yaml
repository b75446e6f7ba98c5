apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
spec:
  namespaceSelector:
    matchNames: [openshift-machine-api]
  selector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider-cloudscale
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: 30s
      scheme: https
      honorLabels: true
      tlsConfig:
        serverName: machine-api-provider-cloudscale.openshift-machine-api.svc
        caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
        certFile: /etc/prometheus/secrets/metrics-client-certs/tls.crt
        keyFile: /etc/prometheus/secrets/metrics-client-certs/tls.key
    - port: mac-metrics
      interval: 30s
      scheme: https
      honorLabels: true
      tlsConfig:
        serverName: machine-api-provider-cloudscale.openshift-machine-api.svc
        caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
        certFile: /etc/prometheus/secrets/metrics-client-certs/tls.crt
        keyFile: /etc/prometheus/secrets/metrics-client-certs/tls.key
