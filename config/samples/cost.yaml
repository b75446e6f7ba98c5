# Optional prices and quota: see docs/guides/cost.md. Either key may be left out.
#
# EVERY FIGURE HERE IS A MADE-UP EXAMPLE, not a price or quota of cloudscale.ch. That is why the
# kustomization leaves this file out, and why the currency is XTS, the code for tests.
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-api-provider-cloudscale-cost
  namespace: openshift-machine-api
data:
  prices: |
    currency: XTS  # Yours is probably CHF.
    per: day       # Or hour. It holds for every price below.
    flavors:
      plus-32-8: 12.00
      gpu2-128-16-1-200: 96.00
    # For the other flavors without a GPU.
    vcpu: 0.48
    memoryGB: 0.24
    # For root volumes.
    ssdGB: 0.012
  # Of the whole project. Leave out what has no limit.
  quota: |
    servers: 50
    vcpus: 400
    memoryGB: 1600
    gpus: 4
    ssdGB: 10000
    bulkGB: 20000
    floatingIPs: 10
    loadBalancers: 10
