apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-api-provider-cloudscale-kube-prometheus-stack
  namespace: openshift-machine-api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider-cloudscale
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 8440
        - port: 8442
