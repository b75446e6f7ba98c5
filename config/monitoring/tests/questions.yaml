rule_files: [../rules/questions.yaml]
evaluation_interval: 1m
tests:
  - name: health checks, of which one first remediates within the hour
    input_series:
      - series: 'mapi_machinehealthcheck_remediation_success_total{namespace="openshift-machine-api", pod="a", name="old"}'
        values: 5x99 7x30
      - series: 'mapi_machinehealthcheck_remediation_success_total{namespace="openshift-machine-api", pod="a", name="new"}'
        values: _x100 1x30
      - series: 'mapi_machinehealthcheck_nodes_covered{namespace="openshift-machine-api", pod="a", name="old"}'
        values: 3x130
      - series: 'mapi_machinehealthcheck_nodes_covered{namespace="openshift-machine-api", pod="a", name="new"}'
        values: 2x130
      - series: 'mapi_machinehealthcheck_nodes_covered{namespace="openshift-machine-api", pod="a", name="idle"}'
        values: 0x130
      - series: 'mapi_machinehealthcheck_short_circuit{namespace="openshift-machine-api", pod="a", name="old"}'
        values: 1x130
    promql_expr_test:
      - eval_time: 2h
        expr: mapi_cloudscale:remediations:increase1h
        exp_samples:
          - {value: 2, labels: 'mapi_cloudscale:remediations:increase1h{namespace="openshift-machine-api", name="old"}'}
          - {value: 1, labels: 'mapi_cloudscale:remediations:increase1h{namespace="openshift-machine-api", name="new"}'}
          - {value: 0, labels: 'mapi_cloudscale:remediations:increase1h{namespace="openshift-machine-api", name="idle"}'}
      - eval_time: 2h
        expr: mapi_cloudscale:remediation_short_circuited:max
        exp_samples:
          - {value: 1, labels: 'mapi_cloudscale:remediation_short_circuited:max{namespace="openshift-machine-api", name="old"}'}
      - eval_time: 2h
        expr: mapi_cloudscale:nodes_covered:max
        exp_samples:
          - {value: 3, labels: 'mapi_cloudscale:nodes_covered:max{namespace="openshift-machine-api", name="old"}'}
          - {value: 2, labels: 'mapi_cloudscale:nodes_covered:max{namespace="openshift-machine-api", name="new"}'}
          - {value: 0, labels: 'mapi_cloudscale:nodes_covered:max{namespace="openshift-machine-api", name="idle"}'}

  - name: scaling, across a restart and a new pod
    input_series:
      - series: 'mapi_cloudscale_scale_events_total{namespace="openshift-machine-api", pod="a", machineset="app", direction="up"}'
        values: 10x69 12x9 0x4 1x9 stale
      - series: 'mapi_cloudscale_scale_events_total{namespace="openshift-machine-api", pod="b", machineset="app", direction="up"}'
        values: _x100 4x30
      - series: 'mapi_cloudscale_failed_machine_cleanups_total{namespace="openshift-machine-api", pod="a", machineset="app"}'
        values: 1x99 3x30
      - series: 'cluster_autoscaler_old_unregistered_nodes_removed_count{namespace="openshift-machine-api", pod="a"}'
        values: 0x99 1x30
      - series: 'mapi_cloudscale_scale_failures_total{namespace="openshift-machine-api", pod="a", machineset="app", direction="up", reason="quota"}'
        values: 0x99 6x30
      - series: 'mapi_cloudscale_scale_failures_total{namespace="openshift-machine-api", pod="a", machineset="app", direction="up", reason="refused"}'
        values: _x100 1x30
      - series: 'mapi_cloudscale_scale_failures_total{namespace="openshift-machine-api", pod="a", machineset="app", direction="up", reason="throttled"}'
        values: 9x130
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="up", reason="CpuResourceLimit"}'
        values: 0x99 8x30
      - series: 'cluster_autoscaler_skipped_scale_events_count{namespace="openshift-machine-api", pod="a", direction="down", reason="CpuResourceLimit"}'
        values: 0+6x130
      - series: 'cluster_autoscaler_failed_scale_ups_total{namespace="openshift-machine-api", pod="a", reason="timeout"}'
        values: _x100 2x30
    promql_expr_test:
      - eval_time: 2h
        expr: mapi_cloudscale:scale_events:increase1h
        exp_samples:
          - {value: 7, labels: 'mapi_cloudscale:scale_events:increase1h{namespace="openshift-machine-api", machineset="app", direction="up"}'}
      - eval_time: 2h
        expr: mapi_cloudscale:silent_cleanups:increase1h
        exp_samples:
          - {value: 2, labels: 'mapi_cloudscale:silent_cleanups:increase1h{namespace="openshift-machine-api", machineset="app", source="provider"}'}
          - {value: 1, labels: 'mapi_cloudscale:silent_cleanups:increase1h{namespace="openshift-machine-api", source="autoscaler"}'}
      - eval_time: 2h
        expr: mapi_cloudscale:scale_failures:increase1h
        exp_samples:
          - {value: 6, labels: 'mapi_cloudscale:scale_failures:increase1h{namespace="openshift-machine-api", machineset="app", direction="up", reason="quota", source="provider"}'}
          - {value: 1, labels: 'mapi_cloudscale:scale_failures:increase1h{namespace="openshift-machine-api", machineset="app", direction="up", reason="refused", source="provider"}'}
          - {value: 8, labels: 'mapi_cloudscale:scale_failures:increase1h{namespace="openshift-machine-api", direction="up", reason="CpuResourceLimit", source="autoscaler_limit"}'}
          - {value: 2, labels: 'mapi_cloudscale:scale_failures:increase1h{namespace="openshift-machine-api", direction="up", reason="timeout", source="autoscaler"}'}

  - name: a fleet that two leaders report
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="Machine"}'
        values: 8x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="b", kind="Machine"}'
        values: 8x130
      - series: 'mapi_cloudscale_machines_old_deletion_timestamp{namespace="openshift-machine-api", pod="a"}'
        values: 2x5
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="app", flavor="flex-16-4", phase="Running"}'
        values: 3x5
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="b", machineset="app", flavor="flex-16-4", phase="Running"}'
        values: 3x5
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="app", flavor="flex-16-4", phase="Deleting"}'
        values: 2x5
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", machineset="master", flavor="plus-16-4", phase="Running"}'
        values: 2x5
      - series: 'mapi_cloudscale_machines{namespace="openshift-machine-api", pod="a", flavor="plus-16-4", phase="Running"}'
        values: 1x5
      - series: 'mapi_cloudscale_machineset_info{namespace="openshift-machine-api", pod="a", machineset="app", flavor="flex-16-4", autoscaled="false"}'
        values: 1x5
      - series: 'mapi_cloudscale_machineset_info{namespace="openshift-machine-api", pod="b", machineset="app", flavor="flex-16-4", autoscaled="false"}'
        values: 1x5
      - series: 'mapi_cloudscale_machineset_info{namespace="openshift-machine-api", pod="a", machineset="spare", flavor="flex-16-4", autoscaled="false"}'
        values: 1x5
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale:old_deletions:ratio
        exp_samples:
          - {value: 0.25, labels: 'mapi_cloudscale:old_deletions:ratio{namespace="openshift-machine-api"}'}
      - eval_time: 5m
        expr: mapi_cloudscale:machines_by_set:sum
        exp_samples:
          - {value: 5, labels: 'mapi_cloudscale:machines_by_set:sum{namespace="openshift-machine-api", machineset="app", flavor="flex-16-4"}'}
          - {value: 2, labels: 'mapi_cloudscale:machines_by_set:sum{namespace="openshift-machine-api", machineset="master", flavor="plus-16-4"}'}
          - {value: 1, labels: 'mapi_cloudscale:machines_by_set:sum{namespace="openshift-machine-api", flavor="plus-16-4"}'}
      - eval_time: 5m
        expr: mapi_cloudscale:machinesets_by_flavor:count
        exp_samples:
          - {value: 2, labels: 'mapi_cloudscale:machinesets_by_flavor:count{namespace="openshift-machine-api", flavor="flex-16-4", autoscaled="false"}'}
      - eval_time: 5m
        expr: mapi_cloudscale:machines_outside_sets:sum
        exp_samples:
          - {value: 3, labels: 'mapi_cloudscale:machines_outside_sets:sum{namespace="openshift-machine-api"}'}

  - name: an empty cluster
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="Machine"}'
        values: 0x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="ClusterAutoscaler"}'
        values: 0x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineAutoscaler"}'
        values: 0x130
      - series: 'mapi_cloudscale_machines_old_deletion_timestamp{namespace="openshift-machine-api", pod="a"}'
        values: 0x5
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale:old_deletions:ratio
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:old_deletions:ratio{namespace="openshift-machine-api"}'}
      - eval_time: 5m
        expr: mapi_cloudscale:machines_outside_sets:sum
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:machines_outside_sets:sum{namespace="openshift-machine-api"}'}
      - eval_time: 5m
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler with nothing to scale
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="ClusterAutoscaler"}'
        values: 1x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineAutoscaler"}'
        values: 0x130
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 1, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler in Prometheus' first minutes
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="ClusterAutoscaler"}'
        values: 1x5
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineAutoscaler"}'
        values: 2x5
      - series: 'cluster_autoscaler_scaled_up_nodes_total{namespace="openshift-machine-api", pod="a"}'
        values: 400x5
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}
