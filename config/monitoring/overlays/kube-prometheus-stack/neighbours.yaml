# Some rules read the health-check controller and the autoscaler, which only OpenShift's Prometheus scrapes by itself.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: machine-healthcheck-controller
  namespace: monitoring
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
spec:
  namespaceSelector:
    matchNames: [openshift-machine-api]
  selector:
    matchLabels:
      k8s-app: controller
  endpoints:
    - port: mhc-mtrc
      interval: 30s
      scheme: https
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: machine-api-controllers.openshift-machine-api.svc
        ca: {configMap: {name: openshift-service-ca.crt, key: service-ca.crt}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: cluster-autoscaler
  namespace: monitoring
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
spec:
  namespaceSelector:
    matchNames: [openshift-machine-api]
  selector:
    matchLabels:
      k8s-app: cluster-autoscaler
  endpoints:
    - port: metrics
      interval: 30s
---
# The health-check controller's proxy asks for this right.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-prometheus-stack-metrics
  namespace: openshift-machine-api
rules:
  - apiGroups: [""]
    resources: [namespace/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-prometheus-stack-metrics
  namespace: openshift-machine-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-prometheus-stack-metrics}
subjects:
  - {kind: ServiceAccount, name: kube-prometheus-stack-prometheus, namespace: monitoring}
