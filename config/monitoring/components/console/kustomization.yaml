# The dashboard, under Observe > Dashboards in the OpenShift console.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - dashboard.yaml
