# Is all well? What is not folded fits one screen, and has something to show on a healthy cluster.
# The console shows no description, so each title has to do alone.
#
# An inner max counts once what two leaders report while one hands over to the other.
rows:
  - panels:
      - title: Status
        description: >-
          The worst alert that fires. "Take a look" means that none does, but a Machine is blocked or overdue, a server
          is orphaned, or the cloud cannot be used. "All well" takes a provider that reports and rules that are evaluated.
        type: singlestat
        span: 3
        levels:
          - {from: 0, tone: good, text: All well}
          - {from: 1, tone: warning, text: Take a look}
          - {from: 2, tone: warning, text: Warning}
          - {from: 3, tone: critical, text: Critical}
        queries:
          - expr: |
              3 * group(ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", severity="critical"})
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
              or 0 * group(mapi_cloudscale_leader == 1) * group(mapi_cloudscale_usage:machines:count)
      - title: Cloud API
        description: Whether the provider can use cloudscale.ch, with every token.
        type: singlestat
        span: 3
        levels:
          - {from: 0, tone: good, text: Working}
          - {from: 1, tone: warning, text: Failing}
          - {from: 2, tone: warning, text: Writes frozen}
          - {from: 3, tone: warning, text: Token refused}
          - {from: 4, tone: critical, text: Breaker open}
        queries:
          - expr: |
              4 * group(mapi_cloudscale_breaker_open == 1)
              or 3 * group(mapi_cloudscale_token_healthy == 0)
              or 2 * group(mapi_cloudscale_cloud_writes_frozen == 1)
              or group(mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"} > 0)
              or 1 - min(mapi_cloudscale_inventory_up)
      - title: Machines
        type: singlestat
        span: 3
        queries:
          - expr: max(mapi_cloudscale_objects{kind="Machine"})
      - title: Replicas not yet Ready
        description: Above zero in every scale-up, and so no fault by itself.
        type: singlestat
        span: 3
        levels: [{from: 0, tone: good}, {from: 1, tone: neutral}]
        zeroWhile: &reporting mapi_cloudscale_objects
        queries:
          - expr: |
              sum(max by (namespace, machineset) (
                clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)
              ))
      - title: Blocked Machines
        description: Machines that the provider cannot go on with. The MachineSet's dashboard names the cause.
        type: singlestat
        span: 3
        levels: &anyIsBad [{from: 0, tone: good}, {from: 1, tone: warning}]
        zeroWhile: *reporting
        queries:
          - expr: sum(max by (namespace, machineset, reason) (mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"}))
      - title: Oldest server without a Ready Node
        description: How long its Node has been due to join, to become Ready, or to come back.
        type: singlestat
        span: 3
        unit: s
        levels: [{from: 0, tone: good, text: None}, {from: 0.5, tone: neutral}, {from: 900, tone: warning}]
        zeroWhile: mapi_cloudscale_machine_outcomes_total
        queries:
          - expr: ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds), 1))
      - title: New Machines that failed, last 24 h
        description: Refused by the cloud, or with a Node that never joined or never became Ready.
        type: singlestat
        span: 3
        levels: *anyIsBad
        queries:
          - expr: |
              round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1d])))
              and on () mapi_cloudscale_machine_outcomes_total
      - title: Orphaned servers
        description: Servers of this cluster that no Machine accounts for. They are billed.
        type: singlestat
        span: 3
        levels: *anyIsBad
        queries:
          - expr: sum(max by (kind) (mapi_cloudscale_orphaned_resources{kind=~"server|duplicate_server"}))

      - title: Alerts firing
        description: Includes those that Alertmanager silences or inhibits.
        type: table
        span: 6
        columns: [alertname, severity, machineset]
        value: Firing
        zeroWhile: mapi_cloudscale_usage:machines:count
        queries:
          - expr: count by (alertname, severity, machineset) (ALERTS{service="machine-api-provider-cloudscale", alertstate="firing"})
      - title: MachineSets
        type: table
        span: 6
        columns: [machineset]
        queries:
          - legend: Not Ready
            expr: max by (machineset) (clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0))
          - legend: Blocked
            expr: |
              sum by (machineset) (max by (machineset, reason) (mapi_cloudscale_blocked{reason!~"queued|waiting|volumes_attached"}))
              or 0 * group by (machineset) (mapi_cloudscale_machineset_desired_replicas)
          - legend: Outdated
            expr: max by (machineset) (mapi_cloudscale_machineset_outdated_machines)
          - legend: Desired
            expr: max by (machineset) (mapi_cloudscale_machineset_desired_replicas)

      - title: Desired and Ready replicas
        type: graph
        span: 4
        tones: [neutral, good]
        queries:
          - {legend: desired, expr: 'sum(max by (namespace, machineset) (mapi_cloudscale_machineset_desired_replicas))'}
          - {legend: Ready, expr: 'sum(max by (namespace, machineset) (mapi_cloudscale_machineset_ready_replicas))'}
      - title: New Machines in the last hour
        type: graph
        span: 4
        tones: [good, warning]
        queries:
          - legend: became Ready
            expr: round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome="ready"}[1h])))
          - legend: failed
            expr: round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~"refused|never_joined|never_ready"}[1h])))
      - title: Cloud requests a minute
        type: graph
        span: 4
        tones: [good, warning]
        zeroWhile: mapi_cloudscale_cloud_requests_total
        queries:
          - legend: succeeded
            expr: 60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome=~"ok|not_found"}[5m]))
          - legend: refused or failed
            expr: 60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome!~"ok|not_found|canceled"}[5m]))

  - title: Cost and quota, if you have declared them
    folded: true
    panels:
      - title: Cost an hour, by MachineSet
        type: table
        span: 4
        decimals: 2
        columns: [machineset, currency]
        value: An hour
        queries:
          - expr: max by (machineset, currency) (mapi_cloudscale_machineset_cost_per_hour)
      - title: Cost an hour of servers that do no work
        type: table
        span: 4
        decimals: 2
        columns: [kind, currency]
        value: An hour
        queries:
          - expr: max by (kind, currency) (mapi_cloudscale_wasted_cost_per_hour)
      - title: Quota in use
        type: table
        span: 4
        unit: percentunit
        columns: [resource]
        value: In use
        queries:
          - expr: max by (resource) (mapi_cloudscale_quota_used / (mapi_cloudscale_quota_limit > 0))
