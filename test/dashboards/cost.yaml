# Made-up figures, not cloudscale.ch's prices.
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-api-provider-cloudscale-cost
  namespace: openshift-machine-api
data:
  prices: |
    currency: CHF
    per: hour
    vcpu: 0.01
    memoryGB: 0.005
    ssdGB: 0.0004
  quota: |
    vcpus: 200
    memoryGB: 1000
