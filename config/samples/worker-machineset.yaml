# General-purpose nodes on a private network, spread over hosts.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: worker
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: CLUSTER_ID
spec:
  replicas: 3
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: CLUSTER_ID
      machine.openshift.io/cluster-api-machineset: worker
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: CLUSTER_ID
        machine.openshift.io/cluster-api-machineset: worker
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machine-type: worker
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
      providerSpec:
        value:
          zone: lpg1
          flavor: flex-16-4
          image: custom:rhcos
          rootVolumeSizeGB: 100
          baseDomain: cluster.example.com
          antiAffinityKey: CLUSTER_ID_worker
          tokenSecret:
            name: cloudscale-rw-token
          userDataSecret:
            name: cloudscale-user-data
          interfaces:
            - type: Private
              addresses:
                - subnetUUID: 00000000-0000-0000-0000-000000000000
