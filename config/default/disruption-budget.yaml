apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
spec:
  maxUnavailable: 1
  # A provider that cannot start must not hold up the upgrade of a control-plane node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider-cloudscale
