# Without this label APPUiO's clusters copy each alert as SYN_<name>, and both would fire.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: not-to-be-copied
target: {kind: PrometheusRule, name: machine-api-provider-cloudscale-.*}
patch: |
  - {op: add, path: /metadata/labels/espejote.io~1ignore, value: "true"}
---
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: syn
replacements:
  - source: {kind: ConfigMap, name: alert-labels, fieldPath: data.syn}
    targets:
      - select: {kind: PrometheusRule, labelSelector: app.kubernetes.io/component=alerts}
        fieldPaths: [spec.groups.*.rules.*.labels.syn]
