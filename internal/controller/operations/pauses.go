package operations

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
)

const (
	// pausedForAnnotation on a health check lists the Machines for which the provider has paused it. It is stored data.
	pausedForAnnotation = machines.AnnotationPrefix + "paused-for"
	// longestPause bounds the time for which one operation leaves a whole set without its health check.
	longestPause = 2 * time.Hour
)

func needsPause(operation *machines.Operation, now time.Time) bool {
	return operation != nil && operation.Kind != machines.Repair && operation.Step() != machines.Stopped &&
		operation.Step() != machines.Rejoining && now.Sub(operation.DownSince) < longestPause
}

// pauseHealthChecks pauses those that would remove the Machine while its Node is down. They have no exemption for
// one Machine. A pause that somebody else has set stays theirs.
func (s *scope) pauseHealthChecks(ctx context.Context) error {
	if !needsPause(s.operation, s.now) {
		return nil
	}
	checks, err := healthchecks.List(ctx, s.options.Live, s.machine.Namespace)
	for i := range checks {
		check := &checks[i]
		names := machines.Words(check.Annotations[pausedForAnnotation])
		paused := has(check, healthchecks.PausedAnnotation)
		listed := slices.Contains(names, s.machine.Name)
		if !healthchecks.Punishes(check, s.machine) || paused && (listed || len(names) == 0) {
			continue
		}
		if !listed {
			names = append(names, s.machine.Name)
		}
		if err := s.setPause(ctx, check, names); err != nil {
			return err
		}
	}
	return err
}

// resumeHealthChecks goes by the checks' own records, so it covers whatever has become of the Machines.
func (c *Controller) resumeHealthChecks(ctx context.Context, namespace string) (result reconcile.Result, _ error) {
	checks, err := healthchecks.List(ctx, c.options.Live, namespace)
	if apierrors.IsForbidden(err) || c.options.DryRun {
		return result, nil // Then none was paused.
	}
	for i := range checks {
		before := machines.Words(checks[i].Annotations[pausedForAnnotation])
		names := slices.DeleteFunc(slices.Clone(before), func(name string) bool {
			var machine machinev1.Machine
			err := c.options.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &machine)
			return client.IgnoreNotFound(err) == nil &&
				!needsPause(machines.OperationOf(&machine), c.options.Clock.Now())
		})
		if len(names) < len(before) {
			if err := c.setPause(ctx, &checks[i], names); err != nil {
				return reconcile.Result{}, err
			}
		}
		if len(names) > 0 {
			result.RequeueAfter = c.options.Durations.SetResync
		}
	}
	return result, err
}

// setPause changes the pause and its record in one write.
func (c *Controller) setPause(ctx context.Context, check *machinev1.MachineHealthCheck, names []string) error {
	changed, list := check.DeepCopy(), strings.Join(names, ",")
	event := events.Normal("HealthCheckPaused", "Paused while the server of Machine %s is down on purpose", list)
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, pausedForAnnotation, list)
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, healthchecks.PausedAnnotation, "")
	if len(names) == 0 {
		event = events.Normal("HealthCheckResumed", "The provider's pause has ended")
		delete(changed.Annotations, pausedForAnnotation)
		delete(changed.Annotations, healthchecks.PausedAnnotation)
	}
	if err := c.options.Client.Patch(ctx, changed, status.Locked(check)); err != nil {
		return fmt.Errorf("changing the pause of MachineHealthCheck %s: %w", check.Name, err)
	}
	c.events.Emit(ctx, changed, event)
	return nil
}
