# For APPUiO's own Deployment after an image swap: oc apply -k config/monitoring/overlays/appuio
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - network-policy.yaml
components:
  - ../../components/console
  - ../../components/appuio-labels
patches:
  - target: {kind: Service}
    patch: |
      - op: replace
        path: /spec/selector
        value:
          app.kubernetes.io/name: machine-api-provider
          app.kubernetes.io/instance: machine-api-provider-cloudscale
      - {op: remove, path: /metadata/annotations}
  # Its kube-rbac-proxy sidecars make up their own certificates, so there is no CA to check them against.
  - target: {kind: ServiceMonitor}
    patch: |
      - {op: replace, path: /spec/endpoints/0/tlsConfig, value: {insecureSkipVerify: true}}
      - {op: replace, path: /spec/endpoints/1/tlsConfig, value: {insecureSkipVerify: true}}
      - {op: add, path: /spec/endpoints/0/bearerTokenFile, value: /var/run/secrets/kubernetes.io/serviceaccount/token}
      - {op: add, path: /spec/endpoints/1/bearerTokenFile, value: /var/run/secrets/kubernetes.io/serviceaccount/token}
