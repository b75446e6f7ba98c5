# Which cluster needs attention? For a central store, and so limited to what remote-write-fleet.yaml sends.
# CLUSTER stands for the label that tells clusters apart.
#
# An inner max counts once what both replicas of a cluster's Prometheus send.
title: Fleet
rows:
  - panels:
      - title: Clusters reporting
        description: Clusters from which a leading provider is heard now.
        type: singlestat
        span: 3
        queries:
          - expr: count(group by (CLUSTER) (mapi_cloudscale_leader == 1))
      - title: Clusters gone quiet, last 24 h
        description: Their provider, their Prometheus or the remote write has stopped. Nothing else here covers them.
        type: singlestat
        span: 3
        levels: &anyIsBad [{from: 0, tone: good}, {from: 1, tone: warning}]
        zeroWhile: &reporting mapi_cloudscale_leader == 1
        queries:
          - expr: count(group by (CLUSTER) (last_over_time(mapi_cloudscale_leader[1d])) unless on (CLUSTER) mapi_cloudscale_leader == 1)
      - title: Clusters with alerts
        description: Warnings and critical alerts.
        type: singlestat
        span: 3
        levels: *anyIsBad
        zeroWhile: *reporting
        queries:
          - expr: count(group by (CLUSTER) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", severity!="info"}))
      - title: Clusters that cannot read the cloud
        description: Several at once point to an outage of cloudscale.ch.
        type: singlestat
        span: 3
        levels: [{from: 0, tone: good}, {from: 1, tone: warning}, {from: 2, tone: critical}]
        queries:
          - expr: sum(1 - min by (CLUSTER) (mapi_cloudscale_inventory_up))

      - title: Alerts firing
        type: table
        span: 8
        columns: [CLUSTER, alertname, severity, machineset]
        value: Firing
        zeroWhile: *reporting
        queries:
          - expr: |
              count by (CLUSTER, alertname, severity, machineset) (
                group without (prometheus_replica) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing"})
              )
      - title: Clusters gone quiet
        type: table
        span: 4
        unit: s
        columns: [CLUSTER]
        value: Quiet for about
        zeroWhile: *reporting
        queries:
          - expr: |
              time() - max by (CLUSTER) (max_over_time(timestamp(mapi_cloudscale_leader == 1)[1d:1m]))
              unless on (CLUSTER) mapi_cloudscale_leader == 1

      - title: Clusters
        type: table
        span: 8
        columns: [CLUSTER]
        queries:
          - legend: Not Ready
            expr: |
              sum by (CLUSTER) (max by (CLUSTER, namespace, machineset) (
                clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)
              ))
          - legend: Blocked
            expr: |
              sum by (CLUSTER) (max by (CLUSTER, namespace, machineset, reason) (
                mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"}
              ))
              or 0 * group by (CLUSTER) (mapi_cloudscale_objects)
          - legend: Failed, 24 h
            expr: |
              round(max by (CLUSTER) (sum by (CLUSTER, prometheus_replica) (
                increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1d])
              )))
              and on (CLUSTER) mapi_cloudscale_leader == 1
          - legend: Remediated, 24 h
            expr: |
              round(max by (CLUSTER) (sum by (CLUSTER, prometheus_replica) (increase(mapi_cloudscale_remediations_total[1d]))))
              and on (CLUSTER) mapi_cloudscale_leader == 1
          - legend: Orphans
            expr: sum by (CLUSTER) (max by (CLUSTER, kind) (mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"}))
          - legend: Machines
            expr: max by (CLUSTER) (mapi_cloudscale_objects{kind="Machine"})
      - title: Share of cloud requests that fail
        type: graph
        span: 4
        unit: percentunit
        zeroWhile: mapi_cloudscale_cloud_requests_total
        queries:
          - legend: '{{CLUSTER}}'
            expr: |
              sum by (CLUSTER) (rate(mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"}[5m]))
              / sum by (CLUSTER) (rate(mapi_cloudscale_cloud_requests_total[5m])) > 0

      - title: Machines by cluster
        type: graph
        span: 8
        stack: true
        queries:
          - {legend: '{{CLUSTER}}', expr: 'max by (CLUSTER) (mapi_cloudscale_objects{kind="Machine"})'}
      - title: Clusters by provider version
        type: table
        span: 4
        columns: [version]
        value: Clusters
        queries:
          - expr: count by (version) (group by (CLUSTER, version) (mapi_cloudscale_build_info))

  - title: Cost and quota, of the clusters that declare them
    folded: true
    panels:
      - title: Cost an hour
        type: table
        span: 6
        decimals: 2
        columns: [CLUSTER, currency]
        queries:
          - legend: MachineSets
            expr: sum by (CLUSTER, currency) (max by (CLUSTER, currency, namespace, machineset) (mapi_cloudscale_machineset_cost_per_hour))
          - legend: Doing no work
            expr: sum by (CLUSTER, currency) (max by (CLUSTER, currency, kind) (mapi_cloudscale_wasted_cost_per_hour))
      - title: The quota that is most used
        type: table
        span: 6
        unit: percentunit
        columns: [CLUSTER, resource]
        value: In use
        queries:
          - expr: topk by (CLUSTER) (1, max by (CLUSTER, resource) (mapi_cloudscale_quota_used / (mapi_cloudscale_quota_limit > 0)))
