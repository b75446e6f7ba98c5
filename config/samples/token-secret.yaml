# A read/write API token of the cloudscale.ch project that holds the cluster.
apiVersion: v1
kind: Secret
metadata:
  name: cloudscale-rw-token
  namespace: openshift-machine-api
stringData:
  token: REPLACE_WITH_API_TOKEN
