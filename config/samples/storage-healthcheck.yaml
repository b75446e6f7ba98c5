# Has a sick storage node repaired, and not deleted: its server is started or rebooted.
# The annotation's value is upstream's name for handing a Machine over to its provider.
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: storage
  namespace: openshift-machine-api
  annotations:
    machine.openshift.io/remediation-strategy: external-baremetal
spec:
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: CLUSTER_ID
      machine.openshift.io/cluster-api-machineset: storage
  maxUnhealthy: 1
  unhealthyConditions:
    - {type: Ready, status: "False", timeout: 10m}
    - {type: Ready, status: Unknown, timeout: 10m}
