// Package storage holds a drained Machine's server until its data volumes have detached. It only waits:
// it makes no cloud call, and no data volume is ever changed.
package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	timeoutAnnotation = machines.AnnotationPrefix + "volume-detach-timeout"
	defaultTimeout    = 10 * time.Minute

	// namedVolumes keeps a message short: a server holds up to 127.
	namedVolumes = 5
)

// Observer is told once of each Machine whose server goes with data volumes attached.
type Observer interface {
	VolumesTimedOut()
	VolumesOnDeadNode()
}

// Options are the waiter's parts. All are required.
type Options struct {
	// Nodes may be a cache.
	Nodes    client.Reader
	Events   record.EventRecorder
	Clock    clock.PassiveClock
	Observer Observer
	// PollInterval is the pause between looks at a server that is waited for.
	PollInterval time.Duration
}

// Waiter waits for data volumes.
type Waiter struct {
	options Options
	events  *events.Recorder
}

// NewWaiter returns a waiter.
func NewWaiter(options Options) *Waiter {
	return &Waiter{options: options, events: events.NewRecorder(options.Events)}
}

// AwaitDetach is a step of a Machine's deletion. It returns an error while data volumes are attached, the
// Node lives and the deadline has not passed.
func (w *Waiter) AwaitDetach(ctx context.Context, machine *machinev1.Machine, _ *cloud.Project, server *cloud.Server) error {
	if server == nil || len(server.Volumes) < 2 || machines.Status(machine).Timeline.DeleteRequested != nil {
		return nil
	}
	volumes := describe(server.Volumes[1:])
	death, err := w.signOfDeath(ctx, machine, server)
	if err != nil {
		return err
	}
	if death != "" {
		if w.events.EmitOnce(ctx, machine, events.Warning("VolumesNotAwaited",
			"Not waiting for %s to detach, since %s. The data is kept", volumes, death)) {
			w.options.Observer.VolumesOnDeadNode()
		}
		return nil
	}

	timeout, err := timeoutOf(machine)
	if err != nil {
		w.events.EmitOnce(ctx, machine, events.Warning("InvalidVolumeDetachTimeout",
			"%v", err))
	}
	deadline := waitingSince(machine).Add(timeout)
	if left := deadline.Sub(w.options.Clock.Now()); left > 0 && timeout > 0 {
		until := deadline.UTC().Format(time.RFC3339)
		w.events.EmitOnce(ctx, machine, events.Normal("WaitingForVolumes",
			"Waiting until %s for %s to detach", until, volumes))
		return fault.New(fault.VolumesAttached, "waiting until %s for %s to detach from server %s. The annotation %s moves the deadline",
			until, volumes, server.Name, timeoutAnnotation).After(min(left, w.options.PollInterval))
	}
	if timeout == 0 {
		w.events.EmitOnce(ctx, machine, events.Normal("VolumesNotAwaited",
			"Not waiting for %s to detach, since %s is 0. The data is kept", volumes, timeoutAnnotation))
	} else if w.events.EmitOnce(ctx, machine, events.Warning("VolumeDetachTimedOut",
		"The server is deleted with %s still attached after %s. The data is kept", volumes, timeout)) {
		w.options.Observer.VolumesTimedOut()
	}
	return nil
}

// signOfDeath says why nothing is left that could unmount a volume. A kubelet that reports NotReady still can.
func (w *Waiter) signOfDeath(ctx context.Context, machine *machinev1.Machine, server *cloud.Server) (string, error) {
	if server.Status != cloud.StatusRunning && server.Status != cloud.StatusChanging {
		return "the server's state is " + server.Status, nil
	}
	if machine.Status.NodeRef == nil {
		return "the Machine has no Node", nil
	}
	var node corev1.Node
	if err := w.options.Nodes.Get(ctx, client.ObjectKey{Name: machine.Status.NodeRef.Name}, &node); apierrors.IsNotFound(err) {
		return "the Node is gone", nil
	} else if err != nil {
		return "", fmt.Errorf("reading the Machine's Node: %w", err)
	}
	if machines.ReadyCondition(&node).Status == corev1.ConditionUnknown {
		return "the Node has stopped reporting", nil
	}
	return "", nil
}

// timeoutOf returns the default along with the error for an annotation that cannot be read.
func timeoutOf(machine *machinev1.Machine) (time.Duration, error) {
	text := strings.ToLower(strings.Join(strings.Fields(machine.Annotations[timeoutAnnotation]), ""))
	if text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return defaultTimeout, fmt.Errorf("%s: %.40q is not a duration such as 90s, 30m or 2h, so %s applies", timeoutAnnotation, machine.Annotations[timeoutAnnotation], defaultTimeout)
	}
	return timeout, nil
}

// waitingSince is when the drain had ended and the last hook had gone. It is read off the Machine, so a
// restart does not move the deadline.
func waitingSince(machine *machinev1.Machine) time.Time {
	since := machine.DeletionTimestamp.Time
	for _, kind := range []machinev1.ConditionType{machinev1.MachineDrained, machinev1.MachineTerminable} {
		if condition := conditions.Get(machine, kind); condition != nil && condition.LastTransitionTime.After(since) {
			since = condition.LastTransitionTime.Time
		}
	}
	return since
}

func describe(volumes []cloud.ServerVolume) string {
	if len(volumes) == 1 {
		return "data volume " + volumes[0].UUID
	}
	var uuids []string
	for _, volume := range volumes {
		uuids = append(uuids, volume.UUID)
	}
	slices.Sort(uuids)
	if len(uuids) > namedVolumes {
		uuids = append(uuids[:namedVolumes], "...")
	}
	return fmt.Sprintf("%d data volumes (%s)", len(volumes), strings.Join(uuids, ", "))
}
