# Tainted storage nodes. A deleted Machine is not drained, and keeps its server,
# until you have moved its data and removed the preDrain hook from it.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: storage
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: CLUSTER_ID
  annotations:
    # A Machine that a reboot does not cure raises an alert, and stays.
    machine-api-provider-cloudscale/repair-fallback: never
    # Once rolling-replacement is enabled, a new flavor keeps the servers and their volumes.
    machine-api-provider-cloudscale/update-strategy: in-place
spec:
  replicas: 3
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: CLUSTER_ID
      machine.openshift.io/cluster-api-machineset: storage
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: CLUSTER_ID
        machine.openshift.io/cluster-api-machineset: storage
        machine.openshift.io/cluster-api-machine-role: storage
        machine.openshift.io/cluster-api-machine-type: storage
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
          node-role.kubernetes.io/storage: ""
      taints:
        - key: storagenode
          value: "True"
          effect: NoSchedule
      lifecycleHooks:
        preDrain:
          - name: WaitForRebalance
            owner: storage-admin
      providerSpec:
        value:
          zone: lpg1
          flavor: plus-32-8
          image: custom:rhcos
          rootVolumeSizeGB: 150
          baseDomain: cluster.example.com
          antiAffinityKey: CLUSTER_ID_storage
          tokenSecret:
            name: cloudscale-rw-token
          userDataSecret:
            name: cloudscale-user-data
          interfaces:
            - type: Private
              addresses:
                - subnetUUID: 00000000-0000-0000-0000-000000000000
          tags:
            tier: storage
          rootVolumeTags:
            backup: skip
