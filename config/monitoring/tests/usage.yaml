rule_files: [../rules/usage.yaml]
evaluation_interval: 1m
tests:
  - name: eight figures and no label
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="Machine"}'
        values: 12x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineSet"}'
        values: 3x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineAutoscaler"}'
        values: 2x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineHealthCheck"}'
        values: 1x130
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", pod="a"}'
        values: 1x5
      - series: 'cluster_autoscaler_scaled_up_nodes_total{namespace="openshift-machine-api", pod="a"}'
        values: 9x5
      - series: 'cluster_autoscaler_scaled_down_nodes_total{namespace="openshift-machine-api", pod="a", reason="empty"}'
        values: 4x5
      - series: 'cluster_autoscaler_scaled_down_nodes_total{namespace="openshift-machine-api", pod="a", reason="underutilized"}'
        values: 1x5
      - series: 'mapi_machinehealthcheck_nodes_covered{namespace="openshift-machine-api", pod="a", name="app"}'
        values: 7x5
      - series: 'mapi_machinehealthcheck_remediation_success_total{namespace="openshift-machine-api", pod="a", name="app"}'
        values: 6x5
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale_usage:machines:count
        exp_samples:
          - {value: 12, labels: 'mapi_cloudscale_usage:machines:count{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:machinesets:count
        exp_samples:
          - {value: 3, labels: 'mapi_cloudscale_usage:machinesets:count{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:machineautoscalers:count
        exp_samples:
          - {value: 2, labels: 'mapi_cloudscale_usage:machineautoscalers:count{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:machinehealthchecks:count
        exp_samples:
          - {value: 1, labels: 'mapi_cloudscale_usage:machinehealthchecks:count{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:autoscaler_scale_ups:sum
        exp_samples:
          - {value: 9, labels: 'mapi_cloudscale_usage:autoscaler_scale_ups:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:autoscaler_scale_downs:sum
        exp_samples:
          - {value: 5, labels: 'mapi_cloudscale_usage:autoscaler_scale_downs:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:nodes_covered:sum
        exp_samples:
          - {value: 7, labels: 'mapi_cloudscale_usage:nodes_covered:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:remediations:sum
        exp_samples:
          - {value: 6, labels: 'mapi_cloudscale_usage:remediations:sum{}'}

  - name: no autoscaler and no health check
    input_series:
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="Machine"}'
        values: 12x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineSet"}'
        values: 3x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineAutoscaler"}'
        values: 2x130
      - series: 'mapi_cloudscale_objects{namespace="openshift-machine-api", pod="a", kind="MachineHealthCheck"}'
        values: 1x130
      - series: 'mapi_cloudscale_leader{namespace="openshift-machine-api", pod="a"}'
        values: 1x5
    promql_expr_test:
      - eval_time: 5m
        expr: mapi_cloudscale_usage:autoscaler_scale_ups:sum
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale_usage:autoscaler_scale_ups:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:autoscaler_scale_downs:sum
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale_usage:autoscaler_scale_downs:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:nodes_covered:sum
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale_usage:nodes_covered:sum{}'}
      - eval_time: 5m
        expr: mapi_cloudscale_usage:remediations:sum
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale_usage:remediations:sum{}'}
