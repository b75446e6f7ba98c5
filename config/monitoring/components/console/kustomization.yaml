# The dashboards, under Observe > Dashboards in the OpenShift console. fleet.yaml is left out, as the console shows
# only what its own cluster's monitoring holds.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - dashboard.yaml
  - machineset.yaml
  - details.yaml
