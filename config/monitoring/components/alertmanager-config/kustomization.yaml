# The routing and inhibition of alertmanager.yaml, for an Alertmanager that the Prometheus operator runs. The object
# must stay in openshift-machine-api, as the operator applies it only to alerts of its own namespace.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - config.yaml
