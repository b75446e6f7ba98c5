# Which alert silences which. alertmanager.yaml and the AlertmanagerConfig are generated from this.

# A class stands for its alerts, below and in the rules.
classes:
  # Nothing is created or deleted in any MachineSet.
  clusterCause:
    - CloudscaleProviderDown
    - CloudscaleProviderCrashLooping
    - CloudscaleAPIFailing
    - CloudscaleCredentialsUnusable
    - CloudscaleBreakerOpen
    - CloudscaleWritesFrozen
  # The reason why one MachineSet lacks a working Machine.
  setCause:
    - CloudscaleQuotaExceeded
    - CloudscaleInvalidSpec
    - CloudscaleUserDataInvalid
    - CloudscaleSecretMissing
    - CloudscaleOwnershipConflict
    - CloudscaleServerMissing
    - CloudscaleServerNotRunning
    - CloudscaleMachineFailed
    - CloudscaleMachineBlocked
    - CloudscaleProvisioningStuck
    - CloudscaleNodeNotJoining
    - CloudscaleNodeNeverReady
    - CloudscaleRepairFailed
    - CloudscaleServerOperationStuck
  noNode: [MachineWithoutValidNode, MachineWithNoRunningPhase]
  shortSet: [CloudscaleMachineSetDegraded, CloudscaleReplacementTreadmill]
  stalledChange: [CloudscaleRolloutHalted, CloudscaleRolloutStalled, CloudscaleTemplateSyncStuck]
  slowDeletion: [CloudscaleDeletionStuck, MachineWithOldDeletionTimestamp, CloudscaleManyOldDeletions]

# within is set, cluster or fleet: what the cause and the symptom must share.
rules:
  - causes: [CloudscaleOutageAcrossClusters]
    symptoms: [CloudscaleAPIFailing]
    within: fleet
  - causes: [CloudscaleProviderCrashLooping]
    symptoms: [CloudscaleProviderDown, CloudscaleCompanionsUnmonitored]
    within: cluster
  - causes: [clusterCause]
    symptoms:
      - noNode
      - shortSet
      - stalledChange
      - slowDeletion
      - CloudscaleProvisioningStuck
      - CloudscaleMachineBlocked
      - CloudscaleServerOperationStuck
      - CloudscalePoolMembershipBlocked
      - CloudscaleMachineSetPreflightFailing
      - CloudscaleSweepStale
    within: cluster
  - causes: [CloudscaleCompanionsUnhealthy]
    causeLabels: {check: available}
    symptoms: [noNode, shortSet, stalledChange, CloudscaleNodeNotJoining]
    within: cluster

  - causes: [setCause]
    symptoms: [noNode, shortSet, stalledChange]
    within: set
  - causes: [CloudscaleQuotaExceeded]
    symptoms: [CloudscaleMachineFailed]
    symptomLabels: {reason: too_late}
    within: set
  - causes: [CloudscaleQuotaExceeded]
    symptoms: [CloudscaleQuotaLow]
    within: cluster
  - causes: [CloudscaleReplacementTreadmill]
    symptoms: [CloudscaleMachineSetDegraded]
    within: set
  - causes: [CloudscaleReplacementTreadmill]
    symptoms: [ClusterAutoscalerExcessiveSilentNodeCleanup]
    within: cluster
  - causes: [shortSet]
    symptoms: [noNode]
    within: set
  - causes: [CloudscaleInvalidSpec, CloudscaleUserDataInvalid, CloudscaleSecretMissing]
    symptoms: [CloudscaleMachineSetPreflightFailing]
    within: set

  - causes: [CloudscalePoolMembershipBlocked]
    symptoms: [CloudscaleDeletionStuck]
    symptomLabels: {step: pre_drain_hook}
    within: set
  - causes: [CloudscaleVolumesNotDetaching]
    symptoms: [CloudscaleDeletionStuck]
    symptomLabels: {step: cloud_delete}
    within: set
  - causes: [CloudscaleDeletionStuck, CloudscaleControlPlaneRefused]
    symptoms: [MachineWithOldDeletionTimestamp, CloudscaleRolloutStalled]
    within: set
  - causes: [CloudscaleDeletionStuck]
    symptoms: [CloudscaleManyOldDeletions]
    within: cluster
  - causes: [CloudscaleManyOldDeletions]
    symptoms: [MachineWithOldDeletionTimestamp]
    within: cluster
