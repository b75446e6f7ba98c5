# What matters of the Deployment that APPUiO's Commodore component makes: its name, labels, containers and flags.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: appuio-machine-api-provider-cloudscale
  labels:
    app.kubernetes.io/managed-by: commodore
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: machine-api-provider
      app.kubernetes.io/instance: machine-api-provider-cloudscale
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: manager
          image: example.net/appuio/provider:v0.4.0
          command: [machine-api-provider-cloudscale, -target=manager]
          args: [-leader-elect=true]
          resources: {limits: {memory: 128Mi}}
        - name: machine-api-controllers-manager
          image: example.net/appuio/provider:v0.4.0
          command: [machine-api-provider-cloudscale, -target=machine-api-controllers-manager]
          args: [-leader-elect=true]
          resources: {limits: {memory: 64Mi}}
        - name: kube-rbac-proxy-manager-metrics
          image: example.net/kube-rbac-proxy
