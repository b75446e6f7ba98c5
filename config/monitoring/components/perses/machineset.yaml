# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: perses.dev/v1alpha2
kind: PersesDashboard
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: mapi-cloudscale-machineset
  namespace: openshift-machine-api
spec:
  config:
    display:
      name: Machine API / cloudscale.ch / MachineSet
    duration: 6h
    layouts:
    - kind: Grid
      spec:
        items:
        - content:
            $ref: '#/spec/panels/0_0'
          height: 3
          width: 6
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/0_1'
          height: 3
          width: 6
          x: 6
          "y": 0
        - content:
            $ref: '#/spec/panels/0_2'
          height: 3
          width: 6
          x: 12
          "y": 0
        - content:
            $ref: '#/spec/panels/0_3'
          height: 3
          width: 6
          x: 18
          "y": 0
        - content:
            $ref: '#/spec/panels/0_4'
          height: 3
          width: 6
          x: 0
          "y": 3
        - content:
            $ref: '#/spec/panels/0_5'
          height: 3
          width: 6
          x: 6
          "y": 3
        - content:
            $ref: '#/spec/panels/0_6'
          height: 3
          width: 6
          x: 12
          "y": 3
        - content:
            $ref: '#/spec/panels/0_7'
          height: 3
          width: 6
          x: 18
          "y": 3
        - content:
            $ref: '#/spec/panels/0_8'
          height: 6
          width: 12
          x: 0
          "y": 6
        - content:
            $ref: '#/spec/panels/0_9'
          height: 6
          width: 12
          x: 12
          "y": 6
        - content:
            $ref: '#/spec/panels/0_10'
          height: 8
          width: 8
          x: 0
          "y": 12
        - content:
            $ref: '#/spec/panels/0_11'
          height: 8
          width: 8
          x: 8
          "y": 12
        - content:
            $ref: '#/spec/panels/0_12'
          height: 8
          width: 8
          x: 16
          "y": 12
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Cost, if you have declared prices
        items:
        - content:
            $ref: '#/spec/panels/1_0'
          height: 8
          width: 24
          x: 0
          "y": 0
    panels:
      "0_0":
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
                - color: '#2e9447'
                  value: 0
                - color: '#e07b00'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    ((sum(max by (reason) (mapi_cloudscale_blocked{machineset="$machineset", reason!~"queued|waiting|volumes_attached"})))
                    or on () 0 * group(mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"}))
                    or on () vector(-1)
      "0_1":
        kind: Panel
        spec:
          display:
            name: Replicas not yet Ready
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
                - color: '#2e9447'
                  value: 0
                - color: '#2b7bd6'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max(clamp_min(
                      mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"} - mapi_cloudscale_machineset_ready_replicas, 0
                    )))
                    or on () vector(-1)
      "0_2":
        kind: Panel
        spec:
          display:
            description: Machines that need replacing to get what the template asks
              for.
            name: Outdated Machines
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
                - color: '#2e9447'
                  value: 0
                - color: '#2b7bd6'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (max(mapi_cloudscale_machineset_outdated_machines{machineset="$machineset"}))
                    or on () vector(-1)
      "0_3":
        kind: Panel
        spec:
          display:
            description: Whether the spec, token, flavor, image, network and user
              data would make a server. Quota is not checked.
            name: Preflight of the template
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
              - kind: Value
                spec:
                  result:
                    value: Failing
                  value: "0"
              - kind: Value
                spec:
                  result:
                    value: Passed
                  value: "1"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#e07b00'
                  value: 0
                - color: '#2e9447'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (min(mapi_cloudscale_machineset_preflight_passed{machineset="$machineset"}))
                    or on () vector(-1)
      "0_4":
        kind: Panel
        spec:
          display:
            name: Oldest server without a Ready Node
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: seconds
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              - kind: Value
                spec:
                  result:
                    value: None
                  value: "0"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2e9447'
                  value: 0
                - color: '#2b7bd6'
                  value: 0.5
                - color: '#e07b00'
                  value: 900
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    ((ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds{machineset="$machineset"}), 1)))
                    or on () 0 * group(mapi_cloudscale_machine_outcomes_total{machineset="$machineset"}))
                    or on () vector(-1)
      "0_5":
        kind: Panel
        spec:
          display:
            name: Mean time to Ready, last 7 days
          plugin:
            kind: StatChart
            spec:
              calculation: last
              format:
                unit: seconds
              mappings:
              - kind: Value
                spec:
                  result:
                    value: No data
                  value: "-1"
              - kind: Value
                spec:
                  result:
                    value: No new Node
                  value: "0"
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
                    ((ceil(
                      sum(increase(mapi_cloudscale_time_to_ready_seconds_sum{machineset="$machineset"}[7d]))
                      / (sum(increase(mapi_cloudscale_time_to_ready_seconds_count{machineset="$machineset"}[7d])) > 0)
                    ))
                    or on () 0 * group(mapi_cloudscale_machine_outcomes_total{machineset="$machineset"}))
                    or on () vector(-1)
      "0_6":
        kind: Panel
        spec:
          display:
            name: New Machines that failed, last 7 days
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
                - color: '#2e9447'
                  value: 0
                - color: '#e07b00'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (round(sum(increase(
                      mapi_cloudscale_machine_outcomes_total{machineset="$machineset", outcome=~"refused|never_joined|never_ready"}[7d]
                    )))
                    and on () mapi_cloudscale_machine_outcomes_total{machineset="$machineset"})
                    or on () vector(-1)
      "0_7":
        kind: Panel
        spec:
          display:
            name: Remediations that failed, last 7 days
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
                - color: '#2e9447'
                  value: 0
                - color: '#e07b00'
                  value: 1
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (round(sum(increase(mapi_cloudscale_remediations_total{machineset="$machineset", result="failed"}[7d])))
                    and on () mapi_cloudscale_remediations_total{machineset="$machineset"})
                    or on () vector(-1)
      "0_8":
        kind: Panel
        spec:
          display:
            name: Alerts firing for this set or the whole cluster
          plugin:
            kind: Table
            spec:
              cellSettings:
              - condition:
                  kind: Value
                  spec:
                    value: warning
                textColor: '#e07b00'
              - condition:
                  kind: Value
                  spec:
                    value: critical
                textColor: '#d9302c'
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Alert
                name: alertname
                width: 320
              - enableSorting: true
                header: Severity
                name: severity
                width: 105
              - enableSorting: true
                header: MachineSet
                name: machineset
              - enableSorting: true
                format:
                  unit: decimal
                header: Firing
                name: value
                sort: desc
                width: 92
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (count by (alertname, severity, machineset) (
                      ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", machineset="$machineset"}
                      or ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", machineset=""}
                    ))
                    or on () label_replace(0 * group(mapi_cloudscale_usage:machines:count), "alertname", "None", "", "")
      "0_9":
        kind: Panel
        spec:
          display:
            name: What this set waits for
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Work
                name: work
              - enableSorting: true
                header: Reason
                name: reason
              - enableSorting: true
                format:
                  unit: decimal
                header: Count
                name: value
                sort: desc
                width: 85
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (label_replace(max by (reason) (mapi_cloudscale_blocked{machineset="$machineset"}), "work", "Machine", "", "")
                    or count by (work, reason) (label_join(label_replace(
                      group by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds{machineset="$machineset"}),
                    "work", "Deletion", "", ""), "reason", "", "blocked_by"))
                    or max by (work, reason) (label_join(label_replace(
                      mapi_cloudscale_machineset_preflight_problems{machineset="$machineset"},
                    "work", "Preflight", "", ""), "reason", "", "check"))
                    or max by (work, reason) (label_join(label_replace(
                      mapi_cloudscale_rollout_blocked{machineset="$machineset"},
                    "work", "Rollout", "", ""), "reason", "", "cause")))
                    or on () label_replace(0 * group(mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"}), "work", "None", "", "")
      "0_10":
        kind: Panel
        spec:
          display:
            name: Desired and Ready replicas
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              querySettings:
              - colorMode: fixed
                colorValue: '#2b7bd6'
                queryIndex: 0
              - colorMode: fixed
                colorValue: '#2e9447'
                queryIndex: 1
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
                  query: max(mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"})
                  seriesNameFormat: desired
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max(mapi_cloudscale_machineset_ready_replicas{machineset="$machineset"})
                  seriesNameFormat: Ready
      "0_11":
        kind: Panel
        spec:
          display:
            name: New Machines in the last hour
          plugin:
            kind: TimeSeriesChart
            spec:
              legend:
                position: bottom
              querySettings:
              - colorMode: fixed
                colorValue: '#2e9447'
                queryIndex: 0
              - colorMode: fixed
                colorValue: '#e07b00'
                queryIndex: 1
              - colorMode: fixed
                colorValue: '#d9302c'
                queryIndex: 2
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
                  query: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset",
                    outcome="ready"}[1h])))
                  seriesNameFormat: became Ready
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset",
                    outcome="refused"}[1h])))
                  seriesNameFormat: refused
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset",
                    outcome=~"never_.*"}[1h])))
                  seriesNameFormat: no Ready Node
      "0_12":
        kind: Panel
        spec:
          display:
            name: Machines removed in the last hour, by reason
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
                  query: |-
                    (round(sum by (reason) (increase(mapi_cloudscale_machine_removals_total{machineset="$machineset"}[1h]))) > 0)
                    or on () label_replace(0 * group(mapi_cloudscale_machine_outcomes_total{machineset="$machineset"}), "reason", "none", "", "")
                  seriesNameFormat: '{{reason}}'
      "1_0":
        kind: Panel
        spec:
          display:
            name: Cost an hour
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
                  decimalPlaces: 2
                  unit: decimal
                min: 0
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (currency) (mapi_cloudscale_machineset_cost_per_hour{machineset="$machineset"})
                  seriesNameFormat: '{{currency}}'
    refreshInterval: 1m
    variables:
    - kind: ListVariable
      spec:
        allowAllValue: false
        allowMultiple: false
        display:
          name: MachineSet
        name: machineset
        plugin:
          kind: PrometheusLabelValuesVariable
          spec:
            labelName: machineset
            matchers:
            - mapi_cloudscale_machineset_desired_replicas
