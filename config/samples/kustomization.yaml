# Copy this folder and replace the placeholders before applying it:
#   CLUSTER_ID           oc get infrastructure cluster -o jsonpath='{.status.infrastructureName}'
#   cluster.example.com  the cluster's domain
#   custom:rhcos, lpg1   your RHCOS custom image and its zone
#   00000000-...         the UUID of the cluster's subnet
#   REPLACE_WITH_...     in the two Secrets
# Applying it creates nine billed servers. Remove the sets that you do not need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openshift-machine-api
resources:
  - token-secret.yaml
  - user-data-secret.yaml
  - worker-machineset.yaml
  - infra-machineset.yaml
  - storage-machineset.yaml
  - storage-healthcheck.yaml
  - gpu-machineset.yaml
