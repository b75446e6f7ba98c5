# A real cluster would wait minutes, not seconds, before it gives up on a Node.
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: worker
  namespace: openshift-machine-api
spec:
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: worker
  maxUnhealthy: 40%
  unhealthyConditions:
    - {type: Ready, status: "False", timeout: 5s}
    - {type: Ready, status: Unknown, timeout: 5s}
