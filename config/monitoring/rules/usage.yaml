# Eight series without labels, fit to leave the cluster. Nothing sends them unless an operator sets that up.
# They must never be named cluster:usage:*, which OpenShift sends to Red Hat.
#
# Without an autoscaler or a health check the figure is 0, for as long as the provider is scraped.
groups:
  - name: cloudscale-usage
    rules:
      - record: mapi_cloudscale_usage:machines:count
        expr: max(mapi_cloudscale_objects{kind="Machine"})
      - record: mapi_cloudscale_usage:machinesets:count
        expr: max(mapi_cloudscale_objects{kind="MachineSet"})
      - record: mapi_cloudscale_usage:machineautoscalers:count
        expr: max(mapi_cloudscale_objects{kind="MachineAutoscaler"})
      - record: mapi_cloudscale_usage:machinehealthchecks:count
        expr: max(mapi_cloudscale_objects{kind="MachineHealthCheck"})
      - record: mapi_cloudscale_usage:autoscaler_scale_ups:sum
        expr: sum(cluster_autoscaler_scaled_up_nodes_total) or 0 * max(mapi_cloudscale_leader)
      - record: mapi_cloudscale_usage:autoscaler_scale_downs:sum
        expr: sum(cluster_autoscaler_scaled_down_nodes_total) or 0 * max(mapi_cloudscale_leader)
      - record: mapi_cloudscale_usage:nodes_covered:sum
        expr: sum(max by (namespace, name) (mapi_machinehealthcheck_nodes_covered)) or 0 * max(mapi_cloudscale_leader)
      - record: mapi_cloudscale_usage:remediations:sum
        expr: sum(mapi_machinehealthcheck_remediation_success_total) or 0 * max(mapi_cloudscale_leader)
