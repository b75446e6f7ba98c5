# Cases that take a week, and so are evaluated by the hour.
rule_files: [../rules/questions.yaml]
evaluation_interval: 1h
tests:
  - name: an autoscaler that never scales, beside a set that is scaled by hand
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_scaled_up_nodes_total'
        values: 4x200
      - series: 'mapi_cloudscale_scale_events_total{direction="up"}'
        values: 0+1x200
    promql_expr_test:
      - eval_time: 6d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 1, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler that added a Node
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_scaled_up_nodes_total'
        values: 4x100 5x100
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler that removed a Node
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_scaled_up_nodes_total'
        values: 4x200
      - series: 'cluster_autoscaler_scaled_down_nodes_total{reason="empty"}'
        values: 4x100 5x100
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler that has no counter yet
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_cluster_safe_to_autoscale'
        values: 1x200
      - series: 'mapi_cloudscale_scale_events_total{direction="up"}'
        values: 0+1x200
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 1, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler whose first scale-up brought its counter
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_cluster_safe_to_autoscale'
        values: 1x200
      - series: 'cluster_autoscaler_scaled_up_nodes_total'
        values: _x100 1x100
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler whose first scale-down brought its counter
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'cluster_autoscaler_cluster_safe_to_autoscale'
        values: 1x200
      - series: 'cluster_autoscaler_scaled_down_nodes_total{reason="empty"}'
        values: _x100 1x100
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}

  - name: an autoscaler that is not scraped, while servers are made
    interval: 1h
    input_series:
      - series: 'mapi_cloudscale_objects{kind="ClusterAutoscaler"}'
        values: 1x200
      - series: 'mapi_cloudscale_objects{kind="MachineAutoscaler"}'
        values: 2x200
      - series: 'mapi_cloudscale_scale_events_total{direction="up"}'
        values: 0+1x200
    promql_expr_test:
      - eval_time: 8d
        expr: mapi_cloudscale:autoscaler_unused:bool
        exp_samples:
          - {value: 0, labels: 'mapi_cloudscale:autoscaler_unused:bool{}'}
