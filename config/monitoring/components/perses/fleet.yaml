# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: perses.dev/v1alpha2
kind: PersesDashboard
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: mapi-cloudscale-fleet
  namespace: openshift-machine-api
spec:
  config:
    display:
      name: Machine API / cloudscale.ch / Fleet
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
          height: 6
          width: 16
          x: 0
          "y": 3
        - content:
            $ref: '#/spec/panels/0_5'
          height: 6
          width: 8
          x: 16
          "y": 3
        - content:
            $ref: '#/spec/panels/0_6'
          height: 8
          width: 16
          x: 0
          "y": 9
        - content:
            $ref: '#/spec/panels/0_7'
          height: 8
          width: 8
          x: 16
          "y": 9
        - content:
            $ref: '#/spec/panels/0_8'
          height: 8
          width: 16
          x: 0
          "y": 17
        - content:
            $ref: '#/spec/panels/0_9'
          height: 8
          width: 8
          x: 16
          "y": 17
    - kind: Grid
      spec:
        display:
          collapse:
            open: false
          title: Cost and quota, of the clusters that declare them
        items:
        - content:
            $ref: '#/spec/panels/1_0'
          height: 6
          width: 12
          x: 0
          "y": 0
        - content:
            $ref: '#/spec/panels/1_1'
          height: 6
          width: 12
          x: 12
          "y": 0
    panels:
      "0_0":
        kind: Panel
        spec:
          display:
            description: Clusters from which a leading provider is heard now.
            name: Clusters reporting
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
                    (count(group by (cluster) (mapi_cloudscale_leader == 1)))
                    or on () vector(-1)
      "0_1":
        kind: Panel
        spec:
          display:
            description: Their provider, their Prometheus or the remote write has
              stopped. Nothing else here covers them.
            name: Clusters gone quiet, last 24 h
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
                    ((count(group by (cluster) (last_over_time(mapi_cloudscale_leader[1d])) unless on (cluster) mapi_cloudscale_leader == 1))
                    or on () 0 * group(mapi_cloudscale_leader == 1))
                    or on () vector(-1)
      "0_2":
        kind: Panel
        spec:
          display:
            description: Warnings and critical alerts.
            name: Clusters with alerts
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
                    ((count(group by (cluster) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", severity!="info"})))
                    or on () 0 * group(mapi_cloudscale_leader == 1))
                    or on () vector(-1)
      "0_3":
        kind: Panel
        spec:
          display:
            description: Several at once point to an outage of cloudscale.ch.
            name: Clusters that cannot read the cloud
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
                - color: '#d9302c'
                  value: 2
              valueFontSize: 32
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (sum(1 - min by (cluster) (mapi_cloudscale_inventory_up)))
                    or on () vector(-1)
      "0_4":
        kind: Panel
        spec:
          display:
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
                header: Cluster
                name: cluster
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
                    (count by (cluster, alertname, severity, machineset) (
                      group without (prometheus_replica) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing"})
                    ))
                    or on () label_replace(0 * group(mapi_cloudscale_leader == 1), "cluster", "None", "", "")
      "0_5":
        kind: Panel
        spec:
          display:
            name: Clusters gone quiet
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Cluster
                name: cluster
              - enableSorting: true
                format:
                  unit: seconds
                header: Quiet for about
                name: value
                sort: desc
                width: 155
              density: compact
          queries:
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    (time() - max by (cluster) (max_over_time(timestamp(mapi_cloudscale_leader == 1)[1d:1m]))
                    unless on (cluster) mapi_cloudscale_leader == 1)
                    or on () label_replace(0 * group(mapi_cloudscale_leader == 1), "cluster", "None", "", "")
      "0_6":
        kind: Panel
        spec:
          display:
            name: Clusters
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Cluster
                name: cluster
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
                header: Failed, 24 h
                name: 'value #3'
                width: 134
              - enableSorting: true
                format:
                  unit: decimal
                header: Remediated, 24 h
                name: 'value #4'
                width: 162
              - enableSorting: true
                format:
                  unit: decimal
                header: Orphans
                name: 'value #5'
                width: 99
              - enableSorting: true
                format:
                  unit: decimal
                header: Machines
                name: 'value #6'
                width: 106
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
                  query: |-
                    sum by (cluster) (max by (cluster, namespace, machineset) (
                      clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)
                    ))
                  seriesNameFormat: Not Ready
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    sum by (cluster) (max by (cluster, namespace, machineset, reason) (
                      mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"}
                    ))
                    or 0 * group by (cluster) (mapi_cloudscale_objects)
                  seriesNameFormat: Blocked
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    round(max by (cluster) (sum by (cluster, prometheus_replica) (
                      increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1d])
                    )))
                    and on (cluster) mapi_cloudscale_leader == 1
                  seriesNameFormat: Failed, 24 h
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: |-
                    round(max by (cluster) (sum by (cluster, prometheus_replica) (increase(mapi_cloudscale_remediations_total[1d]))))
                    and on (cluster) mapi_cloudscale_leader == 1
                  seriesNameFormat: Remediated, 24 h
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (cluster) (max by (cluster, kind) (mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"}))
                  seriesNameFormat: Orphans
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: max by (cluster) (mapi_cloudscale_objects{kind="Machine"})
                  seriesNameFormat: Machines
      "0_7":
        kind: Panel
        spec:
          display:
            name: Share of cloud requests that fail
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
                  query: |-
                    (sum by (cluster) (rate(mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"}[5m]))
                    / sum by (cluster) (rate(mapi_cloudscale_cloud_requests_total[5m])) > 0)
                    or on () label_replace(0 * group(mapi_cloudscale_cloud_requests_total), "cluster", "none", "", "")
                  seriesNameFormat: '{{cluster}}'
      "0_8":
        kind: Panel
        spec:
          display:
            name: Machines by cluster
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
                  query: max by (cluster) (mapi_cloudscale_objects{kind="Machine"})
                  seriesNameFormat: '{{cluster}}'
      "0_9":
        kind: Panel
        spec:
          display:
            name: Clusters by provider version
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Version
                name: version
              - enableSorting: true
                format:
                  unit: decimal
                header: Clusters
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
                  query: count by (version) (group by (cluster, version) (mapi_cloudscale_build_info))
      "1_0":
        kind: Panel
        spec:
          display:
            name: Cost an hour
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Cluster
                name: cluster
              - enableSorting: true
                header: Currency
                name: currency
              - enableSorting: true
                format:
                  decimalPlaces: 2
                  unit: decimal
                header: MachineSets
                name: 'value #1'
                sort: desc
                width: 127
              - enableSorting: true
                format:
                  decimalPlaces: 2
                  unit: decimal
                header: Doing no work
                name: 'value #2'
                width: 141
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
                  query: sum by (cluster, currency) (max by (cluster, currency, namespace,
                    machineset) (mapi_cloudscale_machineset_cost_per_hour))
                  seriesNameFormat: MachineSets
          - kind: TimeSeriesQuery
            spec:
              plugin:
                kind: PrometheusTimeSeriesQuery
                spec:
                  query: sum by (cluster, currency) (max by (cluster, currency, kind)
                    (mapi_cloudscale_wasted_cost_per_hour))
                  seriesNameFormat: Doing no work
      "1_1":
        kind: Panel
        spec:
          display:
            name: The quota that is most used
          plugin:
            kind: Table
            spec:
              columnSettings:
              - hide: true
                name: timestamp
              - enableSorting: true
                header: Cluster
                name: cluster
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
                  query: topk by (cluster) (1, max by (cluster, resource) (mapi_cloudscale_quota_used
                    / (mapi_cloudscale_quota_limit > 0)))
    refreshInterval: 1m
    variables: []
