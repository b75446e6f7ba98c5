# The default settings of the alerts. Put those that you want to change into a file of your own, and run
#   go run ./config/monitoring/render -settings FILE -out DIRECTORY
# Each alert takes for, keepFiringFor, severity, labels, disabled, and the thresholds that are listed here.

# The label that tells clusters apart, in a store or an Alertmanager that several share.
clusterLabel: cluster
# The address of each alert's runbook. {alert} stands for the alert's name.
runbookURL: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/{alert}.md
# Labels for every alert, such as {team: platform}.
labels: {}

routing:
  receiver: machine-api
  webhookURL: https://alerts.example.net/machine-api
  # A cause that fires together with its symptom has this long to silence it.
  groupWait: 1m
  groupInterval: 5m
  repeatInterval: 12h

# Each alert also takes severity, labels and disabled. Keep a cause quicker to fire and slower to end than its
# symptoms, or they notify too.
alerts:
  # Causes that keep a new Machine from working. The autoscaler pauses up to 30 minutes between two tries.
  CloudscaleQuotaExceeded: {for: 10m, keepFiringFor: 35m}
  CloudscaleInvalidSpec: {for: 10m, keepFiringFor: 35m}
  CloudscaleUserDataInvalid: {for: 10m, keepFiringFor: 35m}
  CloudscaleSecretMissing: {for: 10m, keepFiringFor: 35m}
  CloudscaleMachineBlocked: {for: 13m, keepFiringFor: 35m}
  CloudscaleProvisioningStuck: {for: 2m, keepFiringFor: 35m, thresholds: {age: 11m}}
  # One Machine that is older than age, or count Machines within window that were removed for it.
  CloudscaleNodeNotJoining: {for: 1m, keepFiringFor: 35m, thresholds: {age: 11m, count: 1, window: 15m}}
  CloudscaleNodeNeverReady: {for: 1m, keepFiringFor: 35m, thresholds: {age: 11m, count: 1, window: 15m}}

  # Other causes in one MachineSet.
  CloudscaleOwnershipConflict: {for: 10m, keepFiringFor: 15m}
  CloudscaleControlPlaneRefused: {for: 10m}
  CloudscaleServerMissing: {for: 10m, keepFiringFor: 15m}
  CloudscaleServerNotRunning: {for: 12m, keepFiringFor: 15m}
  CloudscaleMachineFailed: {for: 10m, keepFiringFor: 15m}
  CloudscaleRepairFailed: {for: 1m, keepFiringFor: 15m}
  CloudscaleServerOperationStuck: {for: 10m, keepFiringFor: 15m, thresholds: {age: 25m}}
  CloudscalePoolMembershipBlocked: {for: 10m, keepFiringFor: 15m}
  CloudscaleVolumesNotDetaching: {for: 1m, keepFiringFor: 15m, thresholds: {age: 5m}}
  CloudscaleFloatingIPAbandoned: {for: 1m, thresholds: {window: 15m}}

  # Causes that hold up the whole cluster. memory is how long something that has vanished is missed.
  CloudscaleProviderDown: {for: 5m, keepFiringFor: 15m, thresholds: {memory: 1d}}
  CloudscaleProviderCrashLooping: {for: 1m, keepFiringFor: 15m, thresholds: {count: 3, window: 45m}}
  CloudscaleMultipleLeaders: {for: 10m, keepFiringFor: 15m}
  CloudscaleAPIFailing: {for: 8m, keepFiringFor: 15m, thresholds: {ratio: 0.5}}
  CloudscaleCredentialsUnusable: {for: 5m, keepFiringFor: 15m}
  CloudscaleBreakerOpen: {for: 1m}
  CloudscaleWritesFrozen: {for: 5m, keepFiringFor: 15m}
  CloudscaleCompanionsUnhealthy: {for: 12m, keepFiringFor: 15m}
  CloudscaleCompanionsUnmonitored: {for: 12m, thresholds: {memory: 6h}}

  # Symptoms.
  CloudscaleMachineSetDegraded: {for: 1m, keepFiringFor: 5m, thresholds: {age: 30m}}
  # count remediations within window that leave the set short, or failures in count ten-minute parts of longWindow.
  CloudscaleReplacementTreadmill: {for: 10m, keepFiringFor: 15m, thresholds: {count: 3, window: 45m, longWindow: 2h}}
  CloudscaleDeletionStuck: {for: 5m, keepFiringFor: 10m, thresholds: {age: 40m}}
  MachineWithOldDeletionTimestamp: {for: 5m, thresholds: {age: 6h}}
  CloudscaleManyOldDeletions: {for: 5m, thresholds: {ratio: 0.25}}
  ClusterAutoscalerExcessiveSilentNodeCleanup: {for: 20m, thresholds: {count: 3, window: 1h}}
  CloudscaleSweepStale: {for: 9m, thresholds: {age: 5m}}

  # Objectives. A burn of 2 is twice the share of bad Machines that the objective allows. Bad Machines must fall into
  # as many half-hours as occasions, because at a few Machines a day a single one is a large share.
  CloudscaleProvisioningSuccessBudgetBurn:
    for: 5m
    keepFiringFor: 6h
    thresholds: {objective: 0.95, occasions: 3, fastWindow: 6h, fastBurn: 6, slowWindow: 3d, slowBurn: 2}
  CloudscaleProvisioningTimeBudgetBurn:
    for: 5m
    keepFiringFor: 6h
    thresholds: {objective: 0.9, within: 10m, occasions: 3, fastWindow: 6h, fastBurn: 6, slowWindow: 3d, slowBurn: 2}

  # Housekeeping.
  CloudscaleQuotaLow: {for: 10m, thresholds: {ratio: 0.1, window: 3d}}
  CloudscaleCostSettingsInvalid: {for: 10m}
  CloudscaleStrayServers: {for: 10m}
  CloudscaleNodeWithoutMachine: {for: 10m}
  CloudscaleMachineSetPreflightFailing: {for: 10m}
  CloudscaleMachinesLeftBehind: {for: 15m}
  CloudscaleBootImageOld: {for: 1h, thresholds: {age: 365d}}
  CloudscaleMachinesOutdated: {for: 24h}
  CloudscaleRolloutHalted: {for: 5m}
  CloudscaleRolloutBlocked: {for: 10m}
  CloudscaleRolloutStalled: {for: 3h}
  CloudscaleTemplateSyncStuck: {for: 1h}
  CloudscaleHostExporterDown: {for: 30m}
  CloudscaleHostExporterMisconfigured: {for: 10m}

  # Those that OpenShift ships too.
  MachineWithoutValidNode: {for: 1h}
  MachineWithNoRunningPhase: {for: 1h}
  MachineHealthCheckUnterminatedShortCircuit: {for: 24h}
  ClusterAutoscalerUnableToScaleCPULimitReached: {for: 15m, thresholds: {window: 15m}}
  ClusterAutoscalerUnableToScaleMemoryLimitReached: {for: 15m, thresholds: {window: 15m}}

  # For a central store.
  CloudscaleOutageAcrossClusters: {for: 7m, keepFiringFor: 15m, thresholds: {count: 2}}
  CloudscaleClusterQuiet: {for: 15m, thresholds: {memory: 1d}}
