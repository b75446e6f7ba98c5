# The whole provider: oc apply -k config/default
# It holds no Namespace, CRD or Machine, so deleting it takes none of them along.
# Every object names its own namespace, because one of them is in kube-system.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - deployment.yaml
  - disruption-budget.yaml
  - network-policy.yaml
  - ../monitoring
  - webhook.yaml
