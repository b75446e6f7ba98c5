# Routing that turns one outage into one notification. Merge the route and the inhibit rules into your
# Alertmanager's configuration, and name your own receiver.
route:
  receiver: default
  routes:
    - matchers: ['alertname =~ "Cloudscale.*|Machine.*|ClusterAutoscaler.*"']
      receiver: machine-api
      # One cause in ten MachineSets is one notification.
      group_by: [namespace, alertname]
      # A cause that fires together with its symptom has this long to silence it.
      group_wait: 1m
      group_interval: 5m
      repeat_interval: 12h

inhibit_rules:
  # With no provider at work, everything else follows.
  - source_matchers: ['alertname = "CloudscaleProviderDown"']
    target_matchers: ['alertname =~ "Cloudscale.*|Machine.*"', 'severity != "critical"']
    equal: [namespace]

  # A fault of the cloud or the token, or a safety stop, holds up every MachineSet.
  - source_matchers: ['alertname =~ "Cloudscale(APIFailing|CredentialsUnusable|BreakerOpen|WritesFrozen)"']
    target_matchers:
      - alertname =~ "Cloudscale.*|Machine.*|ClusterAutoscalerExcessiveSilentNodeCleanup"
      - alertname !~ "Cloudscale(ProviderDown|APIFailing|CredentialsUnusable|BreakerOpen|WritesFrozen)"
      # These have a cause of their own.
      - alertname !~ "Cloudscale(InvalidSpec|UserDataInvalid|SecretMissing|ControlPlaneRefused|ServerMissing|ServerNotRunning)"
      - alertname !~ "Cloudscale(CompanionsUnhealthy|FloatingIPAbandoned|VolumesNotDetaching)"
    equal: [namespace]

  # A named cause explains why its MachineSet is short.
  - source_matchers:
      - alertname =~ "Cloudscale(QuotaExceeded|InvalidSpec|UserDataInvalid|SecretMissing|OwnershipConflict|ServerMissing|ServerNotRunning|MachineFailed|MachineBlocked|ProvisioningStuck|NodeNotJoining|RepairFailed|ServerOperationStuck)"
    target_matchers: ['alertname =~ "Cloudscale(ReplacementTreadmill|MachineSetDegraded)|MachineWithoutValidNode|MachineWithNoRunningPhase"']
    equal: [namespace, machineset]
  - source_matchers: ['alertname = "CloudscaleReplacementTreadmill"']
    target_matchers: ['alertname = "CloudscaleMachineSetDegraded"']
    equal: [namespace, machineset]
  - source_matchers: ['alertname =~ "Cloudscale(InvalidSpec|UserDataInvalid|SecretMissing)"']
    target_matchers: ['alertname = "CloudscaleMachineSetPreflightFailing"']
    equal: [namespace, machineset]

  # A named cause explains why a deletion hangs.
  - source_matchers: ['alertname = "CloudscalePoolMembershipBlocked"']
    target_matchers: ['alertname = "CloudscaleDeletionStuck"', 'step = "pre_drain_hook"']
    equal: [namespace, machineset]
  - source_matchers: ['alertname = "CloudscaleVolumesNotDetaching"']
    target_matchers: ['alertname = "CloudscaleDeletionStuck"', 'step = "cloud_delete"']
    equal: [namespace, machineset]

  # Deletions, from the many to the one. MachineNotYetDeleted is OpenShift's alert on the same six hours.
  - source_matchers: ['alertname = "CloudscaleManyOldDeletions"']
    target_matchers: ['alertname = "MachineWithOldDeletionTimestamp"']
    equal: [namespace]
  - source_matchers: ['alertname = "MachineWithOldDeletionTimestamp"']
    target_matchers: ['alertname = "MachineNotYetDeleted"']
    equal: [namespace]

receivers:
  - name: default
  - name: machine-api
    webhook_configs:
      - url: https://alerts.example.net/machine-api
