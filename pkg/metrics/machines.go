package metrics

import (
	"cmp"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

var machineFamily = Family{Gate: "MachineMetrics", Summary: "Machines and MachineSets, and what holds them up."}

var (
	machineCount = define(Definition{
		Name: "machines", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: perSet("role", "phase", "flavor", "zone"),
		Help: "Machines, those without a phase or a set included.",
	})
	blockedMachines = define(Definition{
		Name: "blocked", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: perSet("reason"),
		Help: "Machines that the provider cannot go on with or has failed, by error class; unknown if another provider failed them. Absent when there are none.",
	})
	oldestStep = define(Definition{
		Name: "oldest_step_timestamp_seconds", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet("step"),
		Help: "When the Machine that has been longest in a step entered it, among those " +
			"that no known fault holds up. " +
			"For a queued Machine, when it last reported a new place. " +
			"The step is no_phase, finalizer, or one of step_duration_seconds other than guest_boot.",
	})
	awaitingNode = define(Definition{
		Name: "machines_awaiting_node", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet("guest"),
		Help: "Machines in the step node_join, by their GuestBooted condition: booted, not_booted, or unknown " +
			"where like Machines print no SSH host keys. Absent when there are none.",
	})
	serversNotRunning = define(Definition{
		Name: "servers_not_running", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet("state"),
		Help: "Machines whose server exists and is neither running nor starting for the first time. Absent when there are none.",
	})
	failedWithServer = define(Definition{
		Name: "failed_machines_with_server", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet(),
		Help: "Failed Machines whose server appeared or came back afterwards. Absent when there are none.",
	})
	invalidSpecs = define(Definition{
		Name: "machines_with_invalid_spec", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet(),
		Help: "Machines whose providerSpec has errors, running ones included. Absent when there are none.",
	})
	withoutNode = define(Definition{
		Name: "machines_without_node", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet(),
		Help: "Machines that are not deleting and have no Node, or name one that does not exist.",
	})
	oldDeletions = define(Definition{
		Name: "machines_old_deletion_timestamp", Type: Gauge, Family: machineFamily, Stability: Stable,
		Help: "Machines deleting for longer than -old-deletion-threshold.",
	})
	deletionTimestamp = define(Definition{
		Name: "machine_deletion_timestamp_seconds", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: perSet("machine", "blocked_by"),
		Help: "When the deletion of a Machine began, and what it waits for: pre_drain_hook, drain, pre_terminate_hook, volumes, cloud, finalizer or control_plane.",
	})
)

func measureMachines(s *scrape) {
	for i := range s.machines {
		machine := &s.machines[i]
		set, spec, phase := setOf(machine), machines.Spec(machine), machines.Phase(machine)
		deleting, failed := machines.Deleting(machine), phase == machinev1.PhaseFailed
		if deleting {
			phase = machinev1.PhaseDeleting // A control-plane Machine is hidden from upstream, which would set it.
		}
		s.add(machineCount, 1, set.namespace, set.name, machines.Role(machine), phase,
			cmp.Or(machine.Labels[upstream.MachineInstanceTypeLabelName], spec.Spec.Flavor),
			cmp.Or(machine.Labels[upstream.MachineAZLabelName], spec.Spec.Zone))
		if len(spec.Errors) > 0 && !deleting {
			s.add(invalidSpecs, 1, set.namespace, set.name)
		}

		if failed && !deleting && machines.FailedWithServer(machine) {
			s.add(failedWithServer, 1, set.namespace, set.name)
		}

		explained := false
		if blocked := machines.Blocked(machine); blocked != nil {
			s.add(blockedMachines, 1, set.namespace, set.name, cmp.Or(string(blocked.Class), "unknown"))
			explained = !blocked.Class.Routine()
		} else if failed && !deleting {
			s.add(blockedMachines, 1, set.namespace, set.name, "unknown")
			explained = true
		}
		if running := conditions.Get(machine, machines.ServerRunning); running != nil && running.Reason == "ServerNotRunning" && !deleting && !failed {
			s.add(serversNotRunning, 1, set.namespace, set.name, cmp.Or(machines.Status(machine).Status, "unknown"))
			explained = true
		}
		if !explained && phase != machinev1.PhaseRunning {
			measureOpenStep(s, machine, phase)
		}
	}
}

func measureOpenStep(s *scrape, machine *machinev1.Machine, phase string) {
	set, steps := setOf(machine), machines.Steps(machine)
	if phase == "" {
		s.earliest(oldestStep, machine.CreationTimestamp.Time, set.namespace, set.name, "no_phase")
		return
	}
	if len(steps) == 0 {
		return
	}
	if last := steps[len(steps)-1]; last.End.IsZero() {
		if machines.BlockedBy(machine, fault.Queued) {
			// A long queue is not stuck while it moves, and its condition changes only when it has.
			last.Start = conditions.Get(machine, machines.CloudReconciled).LastTransitionTime.Time
		}
		s.earliest(oldestStep, last.Start, set.namespace, set.name, string(last.Name))
		if last.Name == machines.NodeJoin {
			s.add(awaitingNode, 1, set.namespace, set.name, string(machines.GuestStateOf(machine)))
		}
	} else if last.Name == machines.CloudDelete {
		s.earliest(oldestStep, last.End, set.namespace, set.name, string(machines.StepFinalizer))
	}
}

func measureDeletions(s *scrape, threshold time.Duration) {
	s.add(oldDeletions, 0)
	for i := range s.machines {
		if machine := &s.machines[i]; machines.Deleting(machine) {
			began := machine.DeletionTimestamp.Time
			s.earliest(deletionTimestamp, began, machine.Namespace, machines.SetName(machine), machine.Name, string(machines.DeletionStepOf(machine)))
			s.add(oldDeletions, oneIf(s.now.Sub(began) > threshold))
		}
	}
}

func measureNodes(s *scrape) {
	var nodes corev1.NodeList
	if s.cache.List(s.ctx, &nodes, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	byName := make(map[string]*corev1.Node, len(nodes.Items))
	for i := range nodes.Items {
		byName[nodes.Items[i].Name] = &nodes.Items[i]
	}
	for i := range s.machines {
		machine := &s.machines[i]
		var node *corev1.Node
		if machine.Status.NodeRef != nil {
			node = byName[machine.Status.NodeRef.Name]
		}
		set := setOf(machine)
		s.add(withoutNode, oneIf(!machines.Deleting(machine) && node == nil), set.namespace, set.name)
		measureUnready(s, machine, node)
	}
}
