apiVersion: v1
kind: Service
metadata:
  name: machine-api-provider-cloudscale-webhook
  namespace: openshift-machine-api
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: machine-api-provider-cloudscale-webhook-tls
spec:
  selector:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
# While the provider, its certificate or the CA bundle is missing, every write passes. The match
# conditions spare the controllers' writes even the wait for an answer.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: machine-api-provider-cloudscale
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  - name: machines.cloudscale.machine.openshift.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: machine-api-provider-cloudscale-webhook
        namespace: openshift-machine-api
        path: /validate
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: openshift-machine-api
    rules:
      - apiGroups: [machine.openshift.io]
        apiVersions: [v1beta1]
        resources: [machines]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: written-by-hand-or-changed
        expression: >-
          oldObject == null
          ? !object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'MachineSet' && o.?controller.orValue(false))
          : object.?spec.?providerSpec != oldObject.?spec.?providerSpec
  - name: machinesets.cloudscale.machine.openshift.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: machine-api-provider-cloudscale-webhook
        namespace: openshift-machine-api
        path: /validate
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: openshift-machine-api
    rules:
      - apiGroups: [machine.openshift.io]
        apiVersions: [v1beta1]
        resources: [machinesets]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: new-or-changed
        expression: oldObject == null || object.?spec != oldObject.?spec
