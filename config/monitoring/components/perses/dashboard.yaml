# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: perses.dev/v1alpha2
kind: PersesDashboard
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
spec:
  config:
    display:
      name: Machine API / cloudscale.ch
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
          title: Cost and quota, if you have declared them
        items:
        - content:
            $ref: '#/spec/panels/1_0'
          height: 6
          width: 8
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/1_1'
          height: 6
          width: 8
          x: 8
          "y": 0
        - content:
            $ref: '#/spec/panels/1_2'
          height: 6
          width: 8
          x: 16
          "y": 0
    panels:
      "0_0":
        kind: Panel
        spec:
          display:
            description: The worst alert that fires. "Take a look" means that none
              does, but a Machine is blocked or overdue, a server is orphaned, or
              the cloud cannot be used. "All well" takes a provider that reports and
              rules that are evaluated.
            name: Status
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
                    value: All well
                  value: "0"
              - kind: Value
                spec:
                  result:
                    value: Take a look
                  value: "1"
              - kind: Value
                spec:
                  result:
                    value: Warning
                  value: "2"
              - kind: Value
                spec:
                  result:
                    value: Critical
                  value: "3"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2e9447'
                  value: 0
                - color: '#e07b00'
                  value: 1
                - color: '#e07b00'
                  value: 2
                - color: '#d9302c'
                  value: 3
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (3 * group(ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", severity="critical"})
                    or 2 * group(ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", severity="warning"})
                    or group(
                      mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"} > 0
                      or time() - mapi_cloudscale_oldest_unready_timestamp_seconds >= 900
                      or mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"} > 0
                      or mapi_cloudscale_breaker_open == 1
                      or mapi_cloudscale_token_healthy == 0
                      or mapi_cloudscale_cloud_writes_frozen == 1
                      or mapi_cloudscale_inventory_up == 0
                    )
                    or 0 * group(mapi_cloudscale_leader == 1) * group(mapi_cloudscale_usage:machines:count))
                    or on () vector(-1)
      "0_1":
        kind: Panel
        spec:
          display:
            description: Whether the provider can use cloudscale.ch, with every token.
            name: Cloud API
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
                    value: Working
                  value: "0"
              - kind: Value
                spec:
                  result:
                    value: Failing
                  value: "1"
              - kind: Value
                spec:
                  result:
                    value: Writes frozen
                  value: "2"
              - kind: Value
                spec:
                  result:
                    value: Token refused
                  value: "3"
              - kind: Value
                spec:
                  result:
                    value: Breaker open
                  value: "4"
              thresholds:
                defaultColor: '#8a8d90'
                steps:
                - color: '#8a8d90'
                  value: -1
                - color: '#2e9447'
                  value: 0
                - color: '#e07b00'
                  value: 1
                - color: '#e07b00'
                  value: 2
                - color: '#e07b00'
                  value: 3
                - color: '#d9302c'
                  value: 4
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (4 * group(mapi_cloudscale_breaker_open == 1)
                    or 3 * group(mapi_cloudscale_token_healthy == 0)
                    or 2 * group(mapi_cloudscale_cloud_writes_frozen == 1)
                    or group(mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"} > 0)
                    or 1 - min(mapi_cloudscale_inventory_up))
                    or on () vector(-1)
      "0_2":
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
      "0_3":
        kind: Panel
        spec:
          display:
            description: Above zero in every scale-up, and so no fault by itself.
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
                    ((sum(max by (namespace, machineset) (
                      clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)
                    )))
                    or on () 0 * group(mapi_cloudscale_objects))
                    or on () vector(-1)
      "0_4":
        kind: Panel
        spec:
          display:
            description: Machines that the provider cannot go on with. The MachineSet's
              dashboard names the cause.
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
                    ((sum(max by (namespace, machineset, reason) (mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"})))
                    or on () 0 * group(mapi_cloudscale_objects))
                    or on () vector(-1)
      "0_5":
        kind: Panel
        spec:
          display:
            description: How long its Node has been due to join, to become Ready,
              or to come back.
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
                    ((ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds), 1)))
                    or on () 0 * group(mapi_cloudscale_machine_outcomes_total))
                    or on () vector(-1)
      "0_6":
        kind: Panel
        spec:
          display:
            description: Refused by the cloud, or with a Node that never joined or
              never became Ready.
            name: New Machines that failed, last 24 h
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
                    (round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1d])))
                    and on () mapi_cloudscale_machine_outcomes_total)
                    or on () vector(-1)
      "0_7":
        kind: Panel
        spec:
          display:
            description: Servers of this cluster that no Machine accounts for. They
              are billed.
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
                    (sum(max by (kind) (mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"})))
                    or on () vector(-1)
      "0_8":
        kind: Panel
        spec:
          display:
            description: Includes those that Alertmanager silences or inhibits.
            name: Alerts firing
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
                    (count by (alertname, severity, machineset) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing"}))
                    or on () label_replace(0 * group(mapi_cloudscale_usage:machines:count), "alertname", "None", "", "")
      "0_9":
        kind: Panel
        spec:
          display:
            name: MachineSets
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
                format:
                  unit: decimal
                header: Not Ready
                name: 'value #1'
                sort: desc
                width: 113
              - enableSorting: true
                format:
                  unit: decimal
                header: Blocked
                name: 'value #2'
                width: 99
              - enableSorting: true
                format:
                  unit: decimal
                header: Outdated
                name: 'value #3'
                width: 106
              - enableSorting: true
                format:
                  unit: decimal
                header: Desired
                name: 'value #4'
                width: 99
              density: compact
              transforms:
              - kind: MergeSeries
                spec: {}
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (clamp_min(mapi_cloudscale_machineset_desired_replicas
                    - mapi_cloudscale_machineset_ready_replicas, 0))
                  seriesNameFormat: Not Ready
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    sum by (machineset) (max by (machineset, reason) (mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"}))
                    or 0 * group by (machineset) (mapi_cloudscale_machineset_desired_replicas)
                  seriesNameFormat: Blocked
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
                  seriesNameFormat: Outdated
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (machineset) (mapi_cloudscale_machineset_desired_replicas)
                  seriesNameFormat: Desired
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
                  query: sum(max by (namespace, machineset) (mapi_cloudscale_machineset_desired_replicas))
                  seriesNameFormat: desired
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum(max by (namespace, machineset) (mapi_cloudscale_machineset_ready_replicas))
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
                  query: round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome="ready"}[1h])))
                  seriesNameFormat: became Ready
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1h])))
                  seriesNameFormat: failed
      "0_12":
        kind: Panel
        spec:
          display:
            name: Cloud requests a minute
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
                    (60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome=~"ok|not_found"}[5m])))
                    or on () 0 * group(mapi_cloudscale_cloud_requests_total)
                  seriesNameFormat: succeeded
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome!~"ok|not_found|canceled"}[5m])))
                    or on () 0 * group(mapi_cloudscale_cloud_requests_total)
                  seriesNameFormat: refused or failed
      "1_0":
        kind: Panel
        spec:
          display:
            name: Cost an hour, by MachineSet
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
                header: Currency
                name: currency
              - enableSorting: true
                format:
                  decimalPlaces: 2
                  unit: decimal
                header: An hour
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
                  query: max by (machineset, currency) (mapi_cloudscale_machineset_cost_per_hour)
      "1_1":
        kind: Panel
        spec:
          display:
            name: Cost an hour of servers that do no work
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Kind
                name: kind
              - enableSorting: true
                header: Currency
                name: currency
              - enableSorting: true
                format:
                  decimalPlaces: 2
                  unit: decimal
                header: An hour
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
                  query: max by (kind, currency) (mapi_cloudscale_wasted_cost_per_hour)
      "1_2":
        kind: Panel
        spec:
          display:
            name: Quota in use
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Resource
                name: resource
              - enableSorting: true
                format:
                  unit: percent-decimal
                header: In use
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
                  query: max by (resource) (mapi_cloudscale_quota_used / (mapi_cloudscale_quota_limit
                    > 0))
    refreshInterval: 1m
    variables: []
