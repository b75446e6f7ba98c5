// Package report turns the provider's telemetry in Prometheus or Thanos into findings, for each cluster
// and for a fleet. It reads raw metrics, so it needs no recording rule and works for any time range.
// Of a cluster that sends only the usage series, it reports what those can tell.
//
// # Findings, by kind and severity
//
//   - cloud_outage: critical. In the same or neighbouring steps, cloud errors (5xx, no answer, or a malformed one)
//     spike in at least 2 clusters and a tenth of the fleet. A spike is 5 times the cluster's median step, and at
//     least 10.
//   - shared_remediations: warning. The same for at least 3 remediations in each cluster, without an outage.
//   - short_circuit: critical. A health check is short-circuited at the end of the range.
//   - alert_firing: The alert's. One of the provider's alerts fires at the end of the range.
//   - cluster_quiet: warning. Its data ends at least 15 minutes before that of another cluster.
//   - set_never_ready: warning. 3 or more of a set's Nodes joined and never became Ready.
//   - remediation_fails: warning. Otherwise, 3 or more of its remediations failed, and at least half.
//   - set_fails_silently: warning. 3 or more of a set's Machines were deleted without ever having had a Node.
//   - set_cannot_create: warning. Its creates failed in 3 or more steps for a cause that no retry cures, such as the
//     spec or the token.
//   - quota_blocks_scaling, limit_blocks_scaling: warning. The cloud refused a create for quota; the autoscaler
//     skipped a scale-up at a limit.
//   - slow_provisioning: warning. Of 10 or more new Machines, over a tenth took more than 15 minutes to become
//     Ready.
//   - health_check_covers_nothing: warning. It matched no Machine for the last 24 hours, or for the whole range.
//     OpenShift's machine-api-termination-handler is exempt. So is every check while some set was at zero for all
//     that time, as no metric says which set a check selects.
//   - idle_autoscaler: warning. It has no MachineAutoscaler, or scaled nothing in a range with at least 24 hours of
//     data. From the usage series alone it is info.
//   - old_deletions: warning. At the end, a Machine has been deleting for longer than -old-deletion-threshold.
//   - wasted_cost: warning. Orphaned servers or failed Machines cost money throughout the last 24 hours.
//   - no_health_check: info. The cluster has Machines and no health check but OpenShift's.
//   - savings: info. Scaling down saved vCPU-hours.
//
// # How it counts
//
//   - No data is not zero. A figure is 0 only while its process was scraped, or where the provider's own counts
//     prove it. Otherwise it is "no data", null in JSON, and hatched in a chart. The fleet's figures say how many
//     clusters they cover.
//   - Counts are those of the stored samples, with no extrapolation. The report follows resets within a step, new
//     pods, series that start above zero, and data that begins within the range. Replicas of Prometheus count once.
//     What a process did after its last scrape is lost. A finding's query uses increase(), and so gives a count only
//     roughly.
//   - Success is the share of new Machines that became Ready, cancelled ones left out. Times to Ready are
//     interpolated within the histogram's buckets.
//   - Savings are the replicas by which an autoscaled set was below its peak of the 7 days before, within the range.
//     The peak counts only replicas that were wanted and Ready. So growth, repairs, rollouts and sets scaled by hand
//     save nothing. vCPUs and memory are read from the flavor's slug.
//   - Cost adds up mapi_cloudscale_machineset_cost_per_hour and mapi_cloudscale_wasted_cost_per_hour. Savings are
//     priced at the set's median cost per replica. Currencies are never added together. Without prices the report
//     shows no money.
//   - Alerts are those with the label service="machine-api-provider-cloudscale", or with one of the provider's
//     names. An episode is a run of steps in which an alert fired in a cluster, for any set. An alert without the
//     cluster label, from the store's own rules, is listed for no cluster.
//   - An alert "began with" an event if the event came in the first step of at least half of its episodes, or in the
//     step before, and chance would give that less than one time in 20. The events are cloud errors, a new provider
//     version, a rollout, a new MachineSet, remediations, scale-ups and failed scale-ups. It is a lead, and no proof
//     of a cause.
//
// The tests load an invented month into Prometheus. This writes its page and text under /tmp/_artifacts:
//
//	make test PKGS=./pkg/report TESTFLAGS='-run TestTroubleComesFirst -artifacts -outputdir /tmp'
package report
