# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: perses.dev/v1alpha2
kind: PersesDashboard
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: mapi-cloudscale-details
  namespace: openshift-machine-api
spec:
  config:
    display:
      name: Machine API / cloudscale.ch / Details
    duration: 6h
    layouts:
    - kind: Grid
      spec:
        display:
          collapse:
            open: true
          title: Machines
        items:
        - content:
            $ref: '#/spec/panels/0_0'
          height: 3
          width: 4
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/0_1'
          height: 3
          width: 4
          x: 4
          "y": 0
        - content:
            $ref: '#/spec/panels/0_2'
          height: 3
          width: 4
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/0_3'
          height: 3
          width: 4
          x: 12
          "y": 0
        - content:
            $ref: '#/spec/panels/0_4'
          height: 3
          width: 4
          x: 16
          "y": 0
        - content:
            $ref: '#/spec/panels/0_5'
          height: 3
          width: 4
          x: 20
          "y": 0
        - content:
            $ref: '#/spec/panels/0_6'
          height: 6
          width: 12
          x: 0
          "y": 3
        - content:
            $ref: '#/spec/panels/0_7'
          height: 6
          width: 12
          x: 12
          "y": 3
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Scaling
        items:
        - content:
            $ref: '#/spec/panels/1_0'
          height: 8
          width: 12
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/1_1'
          height: 8
          width: 12
          x: 12
          "y": 0
        - content:
            $ref: '#/spec/panels/1_2'
          height: 8
          width: 12
          x: 0
          "y": 8
        - content:
            $ref: '#/spec/panels/1_3'
          height: 8
          width: 12
          x: 12
          "y": 8
        - content:
            $ref: '#/spec/panels/1_4'
          height: 8
          width: 12
          x: 0
          "y": 16
        - content:
            $ref: '#/spec/panels/1_5'
          height: 8
          width: 12
          x: 12
          "y": 16
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Health checks and autoscaling
        items:
        - content:
            $ref: '#/spec/panels/2_0'
          height: 3
          width: 6
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/2_1'
          height: 3
          width: 6
          x: 6
          "y": 0
        - content:
            $ref: '#/spec/panels/2_2'
          height: 3
          width: 6
          x: 12
          "y": 0
        - content:
            $ref: '#/spec/panels/2_3'
          height: 3
          width: 6
          x: 18
          "y": 0
        - content:
            $ref: '#/spec/panels/2_4'
          height: 8
          width: 12
          x: 0
          "y": 3
        - content:
            $ref: '#/spec/panels/2_5'
          height: 8
          width: 12
          x: 12
          "y": 3
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Cloud API
        items:
        - content:
            $ref: '#/spec/panels/3_0'
          height: 8
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/3_1'
          height: 8
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/3_2'
          height: 8
          width: 8
          x: 16
          "y": 0
        - content:
            $ref: '#/spec/panels/3_3'
          height: 8
          width: 8
          x: 0
          "y": 8
        - content:
            $ref: '#/spec/panels/3_4'
          height: 8
          width: 8
          x: 8
          "y": 8
        - content:
            $ref: '#/spec/panels/3_5'
          height: 8
          width: 8
          x: 16
          "y": 8
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Cloud inventory of this cluster
        items:
        - content:
            $ref: '#/spec/panels/4_0'
          height: 3
          width: 6
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/4_1'
          height: 3
          width: 6
          x: 6
          "y": 0
        - content:
            $ref: '#/spec/panels/4_2'
          height: 3
          width: 6
          x: 12
          "y": 0
        - content:
            $ref: '#/spec/panels/4_3'
          height: 3
          width: 6
          x: 18
          "y": 0
        - content:
            $ref: '#/spec/panels/4_4'
          height: 8
          width: 12
          x: 0
          "y": 3
        - content:
            $ref: '#/spec/panels/4_5'
          height: 8
          width: 12
          x: 12
          "y": 3
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Other resources of the cloud project
        items:
        - content:
            $ref: '#/spec/panels/5_0'
          height: 6
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/5_1'
          height: 6
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/5_2'
          height: 6
          width: 8
          x: 16
          "y": 0
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Ready to scale
        items:
        - content:
            $ref: '#/spec/panels/6_0'
          height: 8
          width: 12
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/6_1'
          height: 8
          width: 12
          x: 12
          "y": 0
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Load balancer pools and data volumes
        items:
        - content:
            $ref: '#/spec/panels/7_0'
          height: 8
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/7_1'
          height: 8
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/7_2'
          height: 8
          width: 8
          x: 16
          "y": 0
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Drift and rolling replacement
        items:
        - content:
            $ref: '#/spec/panels/8_0'
          height: 8
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/8_1'
          height: 8
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/8_2'
          height: 8
          width: 8
          x: 16
          "y": 0
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Work on running servers
        items:
        - content:
            $ref: '#/spec/panels/9_0'
          height: 8
          width: 12
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/9_1'
          height: 8
          width: 12
          x: 12
          "y": 0
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Exporters on the hosts
        items:
        - content:
            $ref: '#/spec/panels/10_0'
          height: 8
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/10_1'
          height: 8
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/10_2'
          height: 8
          width: 8
          x: 16
          "y": 0
        - content:
            $ref: '#/spec/panels/10_3'
          height: 8
          width: 12
          x: 0
          "y": 8
        - content:
            $ref: '#/spec/panels/10_4'
          height: 8
          width: 12
          x: 12
          "y": 8
    panels:
      "0_0":
        kind: Panel
        spec:
          display:
            description: Anything but 1 means that no provider is at work, or two
              are.
            name: Leader
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_leader))
                    or on () vector(-1)
      "0_1":
        kind: Panel
        spec:
          display:
            name: Machines
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max(mapi_cloudscale_objects{kind="Machine"}))
                    or on () vector(-1)
      "0_2":
        kind: Panel
        spec:
          display:
            name: Missing replicas
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)))
                    or on () vector(-1)
      "0_3":
        kind: Panel
        spec:
          display:
            name: Blocked Machines
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_blocked{reason!~"queued|waiting"}) or 0 * max(mapi_cloudscale_leader))
                    or on () vector(-1)
      "0_4":
        kind: Panel
        spec:
          display:
            name: Orphaned servers
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"}))
                    or on () vector(-1)
      "0_5":
        kind: Panel
        spec:
          display:
            name: Deleting for over 6 h
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: percent-decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max(mapi_cloudscale:old_deletions:ratio))
                    or on () vector(-1)
      "0_6":
        kind: Panel
        spec:
          display:
            name: What blocks Machines
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: MachineSet
                name: machineset
              - enableSorting: true
                header: Reason
                name: reason
              - enableSorting: true
                format:
                  unit: decimal
                header: Machines
                name: value
                sort: desc
                width: 106
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum by (machineset, reason) (mapi_cloudscale_blocked))
                    or on () label_replace(0 * group(mapi_cloudscale_objects), "machineset", "None", "", "")
      "0_7":
        kind: Panel
        spec:
          display:
            name: Deletions under way
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Machine
                name: machine
              - enableSorting: true
                header: Blocked by
                name: blocked_by
              - enableSorting: true
                format:
                  unit: seconds
                header: Deleting for
                name: value
                sort: desc
                width: 134
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (time() - min by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds))
                    or on () label_replace(0 * group(mapi_cloudscale_objects), "machine", "None", "", "")
      "1_0":
        kind: Panel
        spec:
          display:
            name: Desired and ready replicas
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_machineset_desired_replicas)
                  seriesNameFormat: '{{machineset}} desired'
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_machineset_ready_replicas)
                  seriesNameFormat: '{{machineset}} ready'
      "1_1":
        kind: Panel
        spec:
          display:
            name: Machines by phase
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                areaOpacity: 0.3
                lineWidth: 2
                palette:
                  mode: categorical
                stack: all
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (phase) (label_replace(mapi_cloudscale_machines, "phase",
                    "none", "phase", ""))
                  seriesNameFormat: '{{phase}}'
      "1_2":
        kind: Panel
        spec:
          display:
            name: Servers made and removed in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (machineset, direction) (mapi_cloudscale:scale_events:increase1h)
                  seriesNameFormat: '{{machineset}} {{direction}}'
      "1_3":
        kind: Panel
        spec:
          display:
            name: Why scaling failed in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum by (source, reason) (mapi_cloudscale:scale_failures:increase1h))
                    or on () label_replace(0 * group(mapi_cloudscale:scale_events:increase1h), "reason", "none", "", "")
                  seriesNameFormat: '{{reason}} {{source}}'
      "1_4":
        kind: Panel
        spec:
          display:
            name: Duration of each step, 90th percentile of the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: seconds
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: histogram_quantile(0.9, sum by (step, le) (rate(mapi_cloudscale_step_duration_seconds_bucket[1h])))
                  seriesNameFormat: '{{step}}'
      "1_5":
        kind: Panel
        spec:
          display:
            name: Longest wait in each step now
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: seconds
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (time() - min by (step) (mapi_cloudscale_oldest_step_timestamp_seconds))
                    or on () label_replace(0 * group(mapi_cloudscale_objects), "step", "none", "", "")
                  seriesNameFormat: '{{step}}'
      "2_0":
        kind: Panel
        spec:
          display:
            name: Nodes covered by health checks
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (mapi_cloudscale_usage:nodes_covered:sum)
                    or on () vector(-1)
      "2_1":
        kind: Panel
        spec:
          display:
            name: Health checks short-circuited
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale:remediation_short_circuited:max))
                    or on () vector(-1)
      "2_2":
        kind: Panel
        spec:
          display:
            name: Machines outside any set
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale:machines_outside_sets:sum))
                    or on () vector(-1)
      "2_3":
        kind: Panel
        spec:
          display:
            description: 1 if a ClusterAutoscaler has nothing to scale, or has not
              scaled for a week.
            name: Autoscaler unused
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (mapi_cloudscale:autoscaler_unused:bool)
                    or on () vector(-1)
      "2_4":
        kind: Panel
        spec:
          display:
            name: Remediations in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (name) (mapi_cloudscale:remediations:increase1h)
                  seriesNameFormat: '{{name}}'
      "2_5":
        kind: Panel
        spec:
          display:
            name: Machines removed without a Node in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (source, machineset) (mapi_cloudscale:silent_cleanups:increase1h)
                  seriesNameFormat: '{{machineset}} ({{source}})'
      "3_0":
        kind: Panel
        spec:
          display:
            name: Requests a minute by outcome
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                areaOpacity: 0.3
                lineWidth: 2
                palette:
                  mode: categorical
                stack: all
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: 60 * sum by (outcome) (rate(mapi_cloudscale_cloud_requests_total[5m]))
                  seriesNameFormat: '{{outcome}}'
      "3_1":
        kind: Panel
        spec:
          display:
            name: Request duration, 90th percentile
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: seconds
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: histogram_quantile(0.9, sum by (route, le) (rate(mapi_cloudscale_cloud_request_duration_seconds_bucket[5m])))
                  seriesNameFormat: '{{route}}'
      "3_2":
        kind: Panel
        spec:
          display:
            name: Actuator calls a minute
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: 60 * sum by (verb, outcome) (rate(mapi_cloudscale_operations_total[5m]))
                    > 0
                  seriesNameFormat: '{{verb}} {{outcome}}'
      "3_3":
        kind: Panel
        spec:
          display:
            name: Token accepted
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: min by (secret, access) (mapi_cloudscale_token_healthy)
                  seriesNameFormat: '{{secret}} {{access}}'
      "3_4":
        kind: Panel
        spec:
          display:
            name: Age of the server list
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: seconds
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (secret) (mapi_cloudscale_inventory_age_seconds)
                  seriesNameFormat: '{{secret}}'
      "3_5":
        kind: Panel
        spec:
          display:
            name: Throttling
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum(rate(mapi_cloudscale_cloud_throttle_wait_seconds_total[5m]))
                  seriesNameFormat: requests waiting for the budget
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum(mapi_cloudscale_cloud_throttled)
                  seriesNameFormat: tokens paused
      "4_0":
        kind: Panel
        spec:
          display:
            name: vCPUs
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_cloud_vcpus{owner="cluster"}))
                    or on () vector(-1)
      "4_1":
        kind: Panel
        spec:
          display:
            name: Memory
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: bytes
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_cloud_memory_bytes{owner="cluster"}))
                    or on () vector(-1)
      "4_2":
        kind: Panel
        spec:
          display:
            name: Root disks
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: bytes
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_cloud_root_disk_bytes{owner="cluster"}))
                    or on () vector(-1)
      "4_3":
        kind: Panel
        spec:
          display:
            name: GPUs
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: decimal
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2b7bd6'
                  value: 0
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(mapi_cloudscale_cloud_gpus{owner="cluster"}))
                    or on () vector(-1)
      "4_4":
        kind: Panel
        spec:
          display:
            name: Servers by flavor
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                areaOpacity: 0.3
                lineWidth: 2
                palette:
                  mode: categorical
                stack: all
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (flavor) (mapi_cloudscale_cloud_servers{owner="cluster"})
                  seriesNameFormat: '{{flavor}}'
      "4_5":
        kind: Panel
        spec:
          display:
            name: Servers by zone and state
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Zone
                name: zone
              - enableSorting: true
                header: Flavor
                name: flavor
              - enableSorting: true
                header: State
                name: state
              - enableSorting: true
                format:
                  unit: decimal
                header: Servers
                name: value
                sort: desc
                width: 99
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (zone, flavor, state) (mapi_cloudscale_cloud_servers{owner="cluster"})
      "5_0":
        kind: Panel
        spec:
          display:
            name: Data volumes
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Zone
                name: zone
                width: 105
              - enableSorting: true
                header: Type
                name: type
                width: 105
              - enableSorting: true
                header: Owner
                name: owner
                width: 105
              - enableSorting: true
                format:
                  unit: bytes
                header: Size
                name: value
                sort: desc
                width: 78
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max by (zone, type, owner) (mapi_cloudscale_cloud_data_volume_bytes))
                    or on () label_replace(0 * group(mapi_cloudscale_cloud_list_age_seconds{list="volumes"}), "zone", "None", "", "")
      "5_1":
        kind: Panel
        spec:
          display:
            name: Pool members by health
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Pool name
                name: pool_name
              - enableSorting: true
                header: Health
                name: health
              - enableSorting: true
                format:
                  unit: decimal
                header: Members
                name: value
                sort: desc
                width: 99
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum by (pool_name, health) (max by (pool, pool_name, health) (mapi_cloudscale_cloud_pool_members)))
                    or on () label_replace(0 * group(mapi_cloudscale_cloud_list_age_seconds{list="pools"}), "pool_name", "None", "", "")
      "5_2":
        kind: Panel
        spec:
          display:
            name: Free addresses by subnet
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: CIDR
                name: cidr
              - enableSorting: true
                header: Range
                name: range
              - enableSorting: true
                format:
                  unit: decimal
                header: Free
                name: value
                sort: desc
                width: 78
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: min by (cidr, range) (mapi_cloudscale_cloud_subnet_free_addresses)
      "6_0":
        kind: Panel
        spec:
          display:
            name: Preflight problems by MachineSet
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum by (machineset, check) (mapi_cloudscale_machineset_preflight_problems))
                    or on () label_replace(0 * group(mapi_cloudscale_machineset_preflight_passed), "machineset", "none", "", "")
                  seriesNameFormat: '{{machineset}} {{check}}'
      "6_1":
        kind: Panel
        spec:
          display:
            name: Companion controllers healthy
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: min by (check) (mapi_cloudscale_companions_healthy)
                  seriesNameFormat: '{{check}}'
      "7_0":
        kind: Panel
        spec:
          display:
            name: Enabled members by pool
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (pool) (mapi_cloudscale_pool_members)
                  seriesNameFormat: '{{pool}}'
      "7_1":
        kind: Panel
        spec:
          display:
            name: Machines with pools
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                areaOpacity: 0.3
                lineWidth: 2
                palette:
                  mode: categorical
                stack: all
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (state) (mapi_cloudscale_pool_machines)
                  seriesNameFormat: '{{state}}'
      "7_2":
        kind: Panel
        spec:
          display:
            name: Servers deleted with data volumes attached, per hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: round(sum by (reason) (increase(mapi_cloudscale_volume_waits_abandoned_total[1h])))
                  seriesNameFormat: '{{reason}}'
      "8_0":
        kind: Panel
        spec:
          display:
            description: Machines that need replacing to get what their template asks
              for.
            name: Outdated Machines
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                areaOpacity: 0.3
                lineWidth: 2
                palette:
                  mode: categorical
                stack: all
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
                  seriesNameFormat: '{{machineset}}'
      "8_1":
        kind: Panel
        spec:
          display:
            name: Fields that differ
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: MachineSet
                name: machineset
                width: 105
              - enableSorting: true
                header: Field
                name: field
                width: 105
              - enableSorting: true
                header: From
                name: from
                width: 105
              - enableSorting: true
                format:
                  unit: decimal
                header: Machines
                name: value
                sort: desc
                width: 106
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max by (machineset, field, from) (mapi_cloudscale_machineset_drifted_machines))
                    or on () label_replace(0 * group(mapi_cloudscale_machineset_outdated_machines), "machineset", "None", "", "")
      "8_2":
        kind: Panel
        spec:
          display:
            name: Rolling replacements
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: MachineSet
                name: machineset
              - enableSorting: true
                header: State
                name: state
              - enableSorting: true
                format:
                  unit: decimal
                header: Outdated
                name: value
                sort: desc
                width: 106
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    max by (machineset, state) (mapi_cloudscale_rollout_state)
                    * on (machineset) group_left () max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
      "9_0":
        kind: Panel
        spec:
          display:
            name: Operations under way
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: MachineSet
                name: machineset
              - enableSorting: true
                header: Kind
                name: kind
              - enableSorting: true
                header: Step
                name: step
              - enableSorting: true
                format:
                  unit: decimal
                header: Machines
                name: value
                sort: desc
                width: 106
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max by (machineset, kind, step) (mapi_cloudscale_server_operations_in_progress))
                    or on () label_replace(0 * group(mapi_cloudscale_objects), "machineset", "None", "", "")
      "9_1":
        kind: Panel
        spec:
          display:
            name: Operations that ended, in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: round(sum by (kind, result) (increase(mapi_cloudscale_server_operations_total[1h])))
                  seriesNameFormat: '{{kind}} {{result}}'
      "10_0":
        kind: Panel
        spec:
          display:
            name: Hosts scraped
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (machineset) (up{job="machine-host-exporter"})
                  seriesNameFormat: '{{machineset}} up'
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_host_exporter_targets)
                  seriesNameFormat: '{{machineset}} listed'
      "10_1":
        kind: Panel
        spec:
          display:
            name: Host CPU in use
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: percent-decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: instance:node_cpu_utilisation:rate1m and on (instance) up{job="machine-host-exporter"}
                  seriesNameFormat: '{{instance}}'
      "10_2":
        kind: Panel
        spec:
          display:
            name: Host memory in use
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: percent-decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)
                    and on (instance) up{job="machine-host-exporter"}
                  seriesNameFormat: '{{instance}}'
      "10_3":
        kind: Panel
        spec:
          display:
            name: Host filesystems in use
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: percent-decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: (1 - node_filesystem_avail_bytes / node_filesystem_size_bytes)
                    and on (instance) up{job="machine-host-exporter"}
                  seriesNameFormat: '{{instance}} {{mountpoint}}'
      "10_4":
        kind: Panel
        spec:
          display:
            name: Host network, bytes a second
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              visual:
                lineWidth: 2
                palette:
                  mode: categorical
              yAxis:
                format:
                  unit: bytes
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: instance:node_network_receive_bytes:rate:sum and on (instance)
                    up{job="machine-host-exporter"}
                  seriesNameFormat: '{{instance}} in'
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: instance:node_network_transmit_bytes:rate:sum and on (instance)
                    up{job="machine-host-exporter"}
                  seriesNameFormat: '{{instance}} out'
    refreshInterval: 1m
    variables: []
