# Tainted GPU nodes that the cluster autoscaler scales from zero.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: gpu
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: CLUSTER_ID
  annotations:
    machine.openshift.io/cluster-api-autoscaler-node-group-min-size: "0"
    machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "2"
spec:
  replicas: 0
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: CLUSTER_ID
      machine.openshift.io/cluster-api-machineset: gpu
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: CLUSTER_ID
        machine.openshift.io/cluster-api-machineset: gpu
        machine.openshift.io/cluster-api-machine-role: gpu
        machine.openshift.io/cluster-api-machine-type: gpu
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
          node-role.kubernetes.io/gpu: ""
          # Has the autoscaler wait for a new Node's GPU, and not buy another server meanwhile.
          cluster-api/accelerator: nvidia-gpu
      taints:
        - key: nvidia.com/gpu
          effect: NoSchedule
      providerSpec:
        value:
          zone: lpg1
          flavor: gpu2-128-16-1-200
          image: custom:rhcos
          rootVolumeSizeGB: 200
          baseDomain: cluster.example.com
          antiAffinityKey: CLUSTER_ID_gpu
          tokenSecret:
            name: cloudscale-rw-token
          userDataSecret:
            name: cloudscale-user-data
          interfaces:
            - type: Private
              addresses:
                - subnetUUID: 00000000-0000-0000-0000-000000000000
