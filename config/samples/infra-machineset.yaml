# Nodes for routers, the registry and monitoring, on dedicated cores.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: infra
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: CLUSTER_ID
spec:
  replicas: 3
  deletePolicy: Oldest
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: CLUSTER_ID
      machine.openshift.io/cluster-api-machineset: infra
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: CLUSTER_ID
        machine.openshift.io/cluster-api-machineset: infra
        machine.openshift.io/cluster-api-machine-role: infra
        machine.openshift.io/cluster-api-machine-type: infra
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/worker: ""
          node-role.kubernetes.io/infra: ""
      providerSpec:
        value:
          zone: lpg1
          flavor: plus-16-4
          image: custom:rhcos
          rootVolumeSizeGB: 100
          baseDomain: cluster.example.com
          antiAffinityKey: CLUSTER_ID_infra
          tokenSecret:
            name: cloudscale-rw-token
          userDataSecret:
            name: cloudscale-user-data
          interfaces:
            - type: Private
              addresses:
                - subnetUUID: 00000000-0000-0000-0000-000000000000
          # To serve as back ends of a cloudscale.ch load balancer:
          # loadBalancerPools:
          #   - uuid: 00000000-0000-0000-0000-000000000000
          #     port: 443
          #     monitorPort: 1936
