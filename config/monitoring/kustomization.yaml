# Monitoring for OpenShift's own Prometheus, which needs the label openshift.io/cluster-monitoring=true on the
# namespace. The Namespace itself is never shipped: deleting it would delete every Machine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  - components/console
