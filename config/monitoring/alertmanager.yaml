# Generated from config/monitoring by "go generate ./config/monitoring".
inhibit_rules:
- equal:
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleOutageAcrossClusters"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleAPIFailing"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleProviderCrashLooping"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleProviderDown|CloudscaleCompanionsUnmonitored"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleProviderDown|CloudscaleProviderCrashLooping|CloudscaleAPIFailing|CloudscaleCredentialsUnusable|CloudscaleBreakerOpen|CloudscaleWritesFrozen"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck|CloudscaleDeletionStuck|MachineWithOldDeletionTimestamp|CloudscaleManyOldDeletions|CloudscaleProvisioningStuck|CloudscaleMachineBlocked|CloudscaleServerOperationStuck|CloudscalePoolMembershipBlocked|CloudscaleMachineSetPreflightFailing|CloudscaleSweepStale"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleCompanionsUnhealthy"
  - check="available"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck|CloudscaleNodeNotJoining"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleQuotaExceeded|CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing|CloudscaleOwnershipConflict|CloudscaleServerMissing|CloudscaleServerNotRunning|CloudscaleMachineFailed|CloudscaleMachineBlocked|CloudscaleProvisioningStuck|CloudscaleNodeNotJoining|CloudscaleNodeNeverReady|CloudscaleRepairFailed|CloudscaleServerOperationStuck"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithoutValidNode|MachineWithNoRunningPhase|CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill|CloudscaleRolloutHalted|CloudscaleRolloutStalled|CloudscaleTemplateSyncStuck"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleQuotaExceeded"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleMachineFailed"
  - reason="too_late"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleQuotaExceeded"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleQuotaLow"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleReplacementTreadmill"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleMachineSetDegraded"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleReplacementTreadmill"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"ClusterAutoscalerExcessiveSilentNodeCleanup"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleMachineSetDegraded|CloudscaleReplacementTreadmill"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithoutValidNode|MachineWithNoRunningPhase"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleInvalidSpec|CloudscaleUserDataInvalid|CloudscaleSecretMissing"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleMachineSetPreflightFailing"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscalePoolMembershipBlocked"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleDeletionStuck"
  - step="pre_drain_hook"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleVolumesNotDetaching"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleDeletionStuck"
  - step="cloud_delete"
- equal:
  - cluster
  - namespace
  - machineset
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleDeletionStuck|CloudscaleControlPlaneRefused"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithOldDeletionTimestamp|CloudscaleRolloutStalled"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleDeletionStuck"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleManyOldDeletions"
- equal:
  - cluster
  - namespace
  source_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"CloudscaleManyOldDeletions"
  target_matchers:
  - service="machine-api-provider-cloudscale"
  - alertname=~"MachineWithOldDeletionTimestamp"
receivers:
- name: machine-api
  webhook_configs:
  - url: https://alerts.example.net/machine-api
- name: default
route:
  receiver: default
  routes:
  - group_by:
    - cluster
    - namespace
    - alertname
    group_interval: 5m
    group_wait: 1m
    matchers:
    - service="machine-api-provider-cloudscale"
    receiver: machine-api
    repeat_interval: 12h
