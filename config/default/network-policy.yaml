# From OpenShift 4.20 the namespace denies all ingress to pods that it does not know.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-api-provider-cloudscale-ingress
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
              kubernetes.io/metadata.name: openshift-monitoring
      ports:
        - port: 8440
        - port: 8442
    # The API server and the kubelet are on the host network, which no portable selector names.
    - ports:
        - port: 8081
        - port: 8083
        - port: 9443
---
# The API server, DNS, the cloud and a proxy are at addresses and ports that differ between clusters.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-api-provider-cloudscale-egress
  namespace: openshift-machine-api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider-cloudscale
  policyTypes: [Egress]
  egress:
    - {}
