apiVersion: v1
kind: Service
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
    app.kubernetes.io/component: metrics
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: machine-api-provider-cloudscale-tls
spec:
  selector:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  ports:
    - {name: metrics, port: 8440, targetPort: 8440}
    - {name: mac-metrics, port: 8442, targetPort: 8442}
