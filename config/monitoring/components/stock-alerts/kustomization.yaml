# The alerts that OpenShift ships too. Only for a Prometheus that does not have OpenShift's rules.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - alerts.yaml
