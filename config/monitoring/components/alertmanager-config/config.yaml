# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  labels:
    app.kubernetes.io/component: routing
    app.kubernetes.io/name: machine-api-provider-cloudscale
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
spec:
  inhibitRules:
  - equal:
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleOutageAcrossClusters
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleAPIFailing
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleProviderCrashLooping
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleProviderDown|CloudscaleCompanionsUnmonitored
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck|CloudscaleDeletionStuck|MachineWithOldDeletionTimestamp|CloudscaleManyOldDeletions|CloudscaleProvisioningStuck|CloudscaleMachineBlocked|CloudscaleServerOperationStuck|CloudscalePoolMembershipBlocked|CloudscaleMachineSetPreflightFailing|CloudscaleSweepStale
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleCompanionsUnhealthy
    - matchType: =
      name: check
      value: available
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck|CloudscaleNodeNotJoining
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleQuotaExceeded
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleMachineFailed
    - matchType: =
      name: reason
      value: too_late
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleQuotaExceeded
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleQuotaLow
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleReplacementTreadmill
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleMachineSetDegraded
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleReplacementTreadmill
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: ClusterAutoscalerExcessiveSilentNodeCleanup
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithoutValidNode|MachineWithNoRunningPhase
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleMachineSetPreflightFailing
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscalePoolMembershipBlocked
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleDeletionStuck
    - matchType: =
      name: step
      value: pre_drain_hook
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleVolumesNotDetaching
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleDeletionStuck
    - matchType: =
      name: step
      value: cloud_delete
  - equal:
    - cluster
    - namespace
    - machineset
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleDeletionStuck|CloudscaleControlPlaneRefused
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithOldDeletionTimestamp|CloudscaleRolloutStalled
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleDeletionStuck
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleManyOldDeletions
  - equal:
    - cluster
    - namespace
    sourceMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: CloudscaleManyOldDeletions
    targetMatch:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    - matchType: =~
      name: alertname
      value: MachineWithOldDeletionTimestamp
  receivers:
  - name: machine-api
    webhookConfigs:
    - url: https://alerts.example.net/machine-api
  route:
    groupBy:
    - cluster
    - namespace
    - alertname
    groupInterval: 5m
    groupWait: 1m
    matchers:
    - matchType: =
      name: service
      value: machine-api-provider-cloudscale
    receiver: machine-api
    repeatInterval: 12h
