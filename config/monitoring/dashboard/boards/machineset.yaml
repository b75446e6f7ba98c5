# What is one MachineSet doing, and what holds it up?
title: MachineSet
variable: {label: machineset, metric: mapi_cloudscale_machineset_desired_replicas}
rows:
  - panels:
      - title: Blocked Machines
        type: singlestat
        span: 3
        levels: &anyIsBad [{from: 0, tone: good}, {from: 1, tone: warning}]
        zeroWhile: &reporting mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"}
        queries:
          - expr: sum(max by (reason) (mapi_cloudscale_blocked{machineset="$machineset", reason!~"queued|waiting|volumes_attached"}))
      - title: Replicas not yet Ready
        type: singlestat
        span: 3
        levels: &anyIsWork [{from: 0, tone: good}, {from: 1, tone: neutral}]
        queries:
          - expr: |
              max(clamp_min(
                mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"} - mapi_cloudscale_machineset_ready_replicas, 0
              ))
      - title: Outdated Machines
        description: Machines that need replacing to get what the template asks for.
        type: singlestat
        span: 3
        levels: *anyIsWork
        queries:
          - expr: max(mapi_cloudscale_machineset_outdated_machines{machineset="$machineset"})
      - title: Preflight of the template
        description: Whether the spec, token, flavor, image, network and user data would make a server. Quota is not checked.
        type: singlestat
        span: 3
        levels: [{from: 0, tone: warning, text: Failing}, {from: 1, tone: good, text: Passed}]
        queries:
          - expr: min(mapi_cloudscale_machineset_preflight_passed{machineset="$machineset"})
      - title: Oldest server without a Ready Node
        type: singlestat
        span: 3
        unit: s
        levels: [{from: 0, tone: good, text: None}, {from: 0.5, tone: neutral}, {from: 900, tone: warning}]
        zeroWhile: &counting mapi_cloudscale_machine_outcomes_total{machineset="$machineset"}
        queries:
          - expr: ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds{machineset="$machineset"}), 1))
      - title: Mean time to Ready, last 7 days
        type: singlestat
        span: 3
        unit: s
        levels: [{from: 0, tone: neutral, text: No new Node}]
        zeroWhile: *counting
        queries:
          - expr: |
              ceil(
                sum(increase(mapi_cloudscale_time_to_ready_seconds_sum{machineset="$machineset"}[7d]))
                / (sum(increase(mapi_cloudscale_time_to_ready_seconds_count{machineset="$machineset"}[7d])) > 0)
              )
      - title: New Machines that failed, last 7 days
        type: singlestat
        span: 3
        levels: *anyIsBad
        queries:
          - expr: |
              round(sum(increase(
                mapi_cloudscale_machine_outcomes_total{machineset="$machineset", outcome=~"refused|never_joined|never_ready"}[7d]
              )))
              and on () mapi_cloudscale_machine_outcomes_total{machineset="$machineset"}
      - title: Remediations that failed, last 7 days
        type: singlestat
        span: 3
        levels: *anyIsBad
        queries:
          - expr: |
              round(sum(increase(mapi_cloudscale_remediations_total{machineset="$machineset", result="failed"}[7d])))
              and on () mapi_cloudscale_remediations_total{machineset="$machineset"}

      - title: Alerts firing for this set or the whole cluster
        type: table
        span: 6
        columns: [alertname, severity, machineset]
        value: Firing
        zeroWhile: mapi_cloudscale_usage:machines:count
        queries:
          - expr: |
              count by (alertname, severity, machineset) (
                ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", machineset="$machineset"}
                or ALERTS{service="machine-api-provider-cloudscale", alertstate="firing", machineset=""}
              )
      - title: What this set waits for
        type: table
        span: 6
        columns: [work, reason]
        value: Count
        zeroWhile: *reporting
        queries:
          - expr: |
              label_replace(max by (reason) (mapi_cloudscale_blocked{machineset="$machineset"}), "work", "Machine", "", "")
              or count by (work, reason) (label_join(label_replace(
                group by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds{machineset="$machineset"}),
              "work", "Deletion", "", ""), "reason", "", "blocked_by"))
              or max by (work, reason) (label_join(label_replace(
                mapi_cloudscale_machineset_preflight_problems{machineset="$machineset"},
              "work", "Preflight", "", ""), "reason", "", "check"))
              or max by (work, reason) (label_join(label_replace(
                mapi_cloudscale_rollout_blocked{machineset="$machineset"},
              "work", "Rollout", "", ""), "reason", "", "cause"))

      - title: Desired and Ready replicas
        type: graph
        span: 4
        tones: [neutral, good]
        queries:
          - {legend: desired, expr: 'max(mapi_cloudscale_machineset_desired_replicas{machineset="$machineset"})'}
          - {legend: Ready, expr: 'max(mapi_cloudscale_machineset_ready_replicas{machineset="$machineset"})'}
      - title: New Machines in the last hour
        type: graph
        span: 4
        tones: [good, warning, critical]
        queries:
          - legend: became Ready
            expr: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset", outcome="ready"}[1h])))
          - legend: refused
            expr: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset", outcome="refused"}[1h])))
          - legend: no Ready Node
            expr: round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset="$machineset", outcome=~"never_.*"}[1h])))
      - title: Machines removed in the last hour, by reason
        type: graph
        span: 4
        stack: true
        zeroWhile: *counting
        queries:
          - legend: '{{reason}}'
            expr: round(sum by (reason) (increase(mapi_cloudscale_machine_removals_total{machineset="$machineset"}[1h]))) > 0

  - title: Cost, if you have declared prices
    folded: true
    panels:
      - title: Cost an hour
        type: graph
        span: 12
        decimals: 2
        queries:
          - legend: '{{currency}}'
            expr: max by (currency) (mapi_cloudscale_machineset_cost_per_hour{machineset="$machineset"})
