# Only read by kustomize, and never applied.
apiVersion: v1
kind: ConfigMap
metadata:
  name: alert-labels
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  syn: "true"
  syn_component: machine-api-provider-cloudscale
