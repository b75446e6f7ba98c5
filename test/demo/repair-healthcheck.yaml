# A real cluster would wait minutes, not seconds, before it hands a Machine over.
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: infra
  namespace: openshift-machine-api
  annotations:
    machine.openshift.io/remediation-strategy: external-baremetal
spec:
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: infra
  maxUnhealthy: 40%
  unhealthyConditions:
    - {type: Ready, status: "False", timeout: 2s}
    - {type: Ready, status: Unknown, timeout: 2s}
