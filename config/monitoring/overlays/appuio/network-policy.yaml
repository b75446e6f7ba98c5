# From OpenShift 4.20 the namespace denies all ingress to pods that it does not know.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: appuio-machine-api-provider-cloudscale-metrics
  namespace: openshift-machine-api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider
      app.kubernetes.io/instance: machine-api-provider-cloudscale
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: openshift-monitoring
      ports:
        - port: 8440
        - port: 8442
    # The kubelet's probes.
    - ports:
        - port: 8081
        - port: 8083
