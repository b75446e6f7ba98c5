# The quota that the ConfigMap machine-api-provider-cloudscale-cost declares. Without it, nothing here has data.
groups:
  - name: cloudscale-headroom
    rules:
      # The window spans a weekend, so the daily peaks of an autoscaler make one episode.
      # The limit is today's, so a raised quota counts at once. The reserve is one Machine at least.
      - alert: CloudscaleQuotaLow
        expr: |
          max by (namespace, resource) (last_over_time(mapi_cloudscale_quota_limit[15m]))
          - max by (namespace, resource) (max_over_time(mapi_cloudscale_quota_used[${.window}]))
          < max by (namespace, resource) (
            last_over_time(mapi_cloudscale_quota_limit[15m]) * ${.ratio}
            or label_replace(last_over_time(mapi_cloudscale_quota_per_machine[15m]), "reserve", "machine", "", "")
          )
        labels: {severity: warning}
        annotations:
          summary: The project's quota for {{ $labels.resource }} is nearly used up.
          description: >-
            Left of the quota for {{ $labels.resource }} at the peak of the last ${words .window}: {{ $value }}. That is
            below the reserve, or too little for one more Machine. All clusters of the project share the quota.

      - alert: CloudscaleCostSettingsInvalid
        expr: min by (namespace) (last_over_time(mapi_cloudscale_cost_settings_valid[5m])) == 0
        labels: {severity: warning}
        annotations:
          summary: The declared prices or quota cannot be used.
          description: >-
            A key of ConfigMap machine-api-provider-cloudscale-cost is ignored. Without prices no cost is reported, and
            without a quota nothing warns before it runs out. The event InvalidCostSettings names the cause.
