# The dashboards of one cluster, for the Perses operator. fleet.yaml belongs beside a store that holds many clusters.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - dashboard.yaml
  - machineset.yaml
  - details.yaml
