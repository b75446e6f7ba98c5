# Faults of the provider, its token or the cloud: one alert, however many MachineSets they hold up.
#
# The rules drop pod and instance, and look back a few minutes, so that a restart does not reset an alert.
groups:
  - name: cloudscale-provider
    rules:
      # A standby keeps up at 1, so this asks for a leader. Where a store holds several clusters, absent() sees only the
      # loss of all, so each cluster is remembered for a while.
      - alert: CloudscaleProviderDown
        expr: |
          group(last_over_time(mapi_cloudscale_leader[${.memory}])) unless group(mapi_cloudscale_leader == 1)
          or absent(last_over_time(mapi_cloudscale_leader[${.memory}]))
        labels: {severity: warning, namespace: openshift-machine-api}
        annotations:
          summary: No cloudscale.ch Machine API provider is at work.
          description: >-
            No provider has reported itself leader for ${words .for}. It is not running, cannot take its Lease, runs with
            -dry-run, or is not scraped. No Machine is created or deleted, and the provider's other alerts are blind.

      # A new pod is a new series, so a rollout or an eviction is no restart.
      - alert: CloudscaleProviderCrashLooping
        expr: |
          max by (namespace) (
            changes(process_start_time_seconds{job=~".*cloudscale.*"}[${.window}])
            and on (namespace, instance) last_over_time(mapi_cloudscale_build_info[${.window}])
          ) >= ${.count}
        labels: {severity: warning}
        annotations:
          summary: The cloudscale.ch Machine API provider keeps restarting.
          description: >-
            A provider has restarted {{ $value }} times within ${words .window}. Machines are created and deleted late or
            not at all, and the provider's other alerts may be blind. The log of its previous run says why.

      # The inner group counts once what two Prometheus replicas have sent.
      - alert: CloudscaleMultipleLeaders
        expr: count by (namespace) (group by (namespace, instance) (mapi_cloudscale_leader == 1)) > 1
        labels: {severity: warning}
        annotations:
          summary: More than one cloudscale.ch Machine API provider is at work.
          description: >-
            {{ $value }} providers act on the same Machines, and do not share their limits on creates and disruptions. One
            runs without -leader-elect, or uses another Lease.

      # The ratio alone misses a long Retry-After, during which nothing is sent, and an outage of writes only. This
      # fires before the alerts that it inhibits.
      - alert: CloudscaleAPIFailing
        expr: |
          sum by (namespace) ${growth `mapi_cloudscale_cloud_requests_total{outcome=~"throttled|server|malformed|timeout|network"}` "3m"}
            / sum by (namespace) ${growth `mapi_cloudscale_cloud_requests_total` "3m"} > ${.ratio}
          or max by (namespace) (
            last_over_time(mapi_cloudscale_inventory_up[3m]) == 0
            unless ignoring (access) min_over_time(mapi_cloudscale_token_healthy{access="read"}[3m]) == 0
          )
          or max by (namespace) (max_over_time(mapi_cloudscale_blocked{reason=~"cloud_unavailable|throttled"}[3m]))
        labels: {severity: warning}
        annotations:
          summary: The cloudscale.ch API is failing or throttling the provider.
          description: >-
            Requests get no answer, a 5xx, a 429, or an answer that is not the API's. Running Machines are safe; creates
            and deletes wait and resume by themselves.
            ${heldUp "cloud_unavailable|throttled"}

      - alert: CloudscaleCredentialsUnusable
        expr: |
          max by (namespace, reason) (
            label_replace(min_over_time(mapi_cloudscale_token_healthy[3m]) == 0, "reason", "credentials", "", "")
            or max_over_time(mapi_cloudscale_blocked{reason=~"credentials|project_unverified"}[3m])
          )
        labels: {severity: warning}
        annotations:
          summary: The cloudscale.ch API token cannot be used ({{ $labels.reason }}).
          description: >-
            {{ if eq $labels.reason "credentials" }}The token is revoked, wrong or read-only.{{ else }}The token does
            not see this cluster's servers, and may be of another project.{{ end }} Running Machines are safe; creates
            and deletes wait for a new token.
            ${heldUp "credentials|project_unverified"}

      - alert: CloudscaleBreakerOpen
        expr: max by (namespace) (max_over_time(mapi_cloudscale_breaker_open[3m])) == 1
        labels: {severity: critical}
        annotations:
          summary: Many servers have vanished at once, and the provider waits for a person.
          description: >-
            At least three servers, and over 20% of the fleet, vanished within ten minutes, and the provider did not
            delete them. No Machine is failed or replaced until someone confirms the loss.
            ${heldUp "breaker"}

      - alert: CloudscaleWritesFrozen
        expr: max by (namespace) (max_over_time(mapi_cloudscale_cloud_writes_frozen[3m])) == 1
        labels: {severity: warning}
        annotations:
          summary: Writes to cloudscale.ch are frozen.
          description: >-
            Someone has set the freeze annotation on ConfigMap machine-api-provider-cloudscale-state. No server is
            created, changed or deleted until it is removed.
            ${heldUp "frozen"}

      - alert: CloudscaleStrayServers
        expr: max by (namespace, kind) (max_over_time(mapi_cloudscale_orphaned_resources{kind!="adoptable_server"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The cloud holds a {{ $labels.kind }} of this cluster that no Machine accounts for.
          description: >-
            Stray resources of the kind {{ $labels.kind }}: {{ $value }}. The provider never deletes a stray server, and
            it is billed until someone does.

      - alert: CloudscaleNodeWithoutMachine
        expr: max by (namespace) (max_over_time(mapi_cloudscale_orphaned_resources{kind="adoptable_server"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A server of this cluster runs a Node but has no Machine.
          description: >-
            Servers with a Node and no Machine: {{ $value }}. Nothing repairs, replaces or scales down such a Node
            until it is adopted, and it is billed meanwhile.

      - alert: CloudscaleSweepStale
        expr: max by (namespace) (mapi_cloudscale_sweep_age_seconds) > ${seconds .age}
        labels: {severity: warning}
        annotations:
          summary: The sweep for stray servers does not complete.
          description: >-
            No sweep has covered every project for {{ $value | humanizeDuration }}, so a leaked server would go
            unnoticed.
