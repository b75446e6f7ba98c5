# APPUiO silences alerts that lack syn="true". Other labels are a setting: docs/guides/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - labels.yaml
replacements:
  # syn starts as a word and is set afterwards: kustomize would write a new field's "true" as a boolean.
  - source: {kind: ConfigMap, name: alert-labels, fieldPath: data.syn_component}
    targets:
      - select: {kind: PrometheusRule, labelSelector: app.kubernetes.io/component=alerts}
        fieldPaths:
          - spec.groups.*.rules.*.labels.syn_component
          - spec.groups.*.rules.*.labels.syn
        options: {create: true}
transformers:
  - syn.yaml
