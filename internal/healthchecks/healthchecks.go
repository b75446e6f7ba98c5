// Package healthchecks reads what MachineHealthChecks would do to a Machine, and how its set wants it repaired.
package healthchecks

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// PausedAnnotation, with any value, stops a health check.
	PausedAnnotation = "cluster.x-k8s.io/paused"

	strategyAnnotation    = "machine.openshift.io/remediation-strategy"
	defaultStartupTimeout = 10 * time.Minute
)

// List returns the health checks of a namespace. A cluster without the kind has none.
func List(ctx context.Context, reader client.Reader, namespace string) ([]machinev1.MachineHealthCheck, error) {
	var list machinev1.MachineHealthCheckList
	if err := reader.List(ctx, &list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing MachineHealthChecks: %w", err)
	}
	return list.Items, nil
}

// Selects reports whether the check covers a Machine with these labels.
func Selects(check *machinev1.MachineHealthCheck, machineLabels map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(machineLabels))
}

// HandsOver reports whether the check asks for a repair, in place of deleting a Machine.
func HandsOver(check *machinev1.MachineHealthCheck) bool {
	return check.Annotations[strategyAnnotation] == "external-baremetal" && check.Spec.RemediationTemplate == nil
}

// Punishes reports whether the check would remove the Machine, or have another controller act, if its Node went down.
func Punishes(check *machinev1.MachineHealthCheck, machine *machinev1.Machine) bool {
	acts := metav1.GetControllerOfNoCopy(machine) != nil || check.Spec.RemediationTemplate != nil
	// A silent Node has all its conditions Unknown, and one that is starting is not Ready.
	notices := slices.ContainsFunc(check.Spec.UnhealthyConditions, func(unhealthy machinev1.UnhealthyCondition) bool {
		return unhealthy.Type == corev1.NodeReady || unhealthy.Status == corev1.ConditionUnknown
	})
	return acts && (notices || machine.Status.NodeRef == nil) && !HandsOver(check) && Selects(check, machine.Labels)
}

// Halted says why the check starts no remediation at the moment, or nothing. The answer follows its name.
func Halted(check *machinev1.MachineHealthCheck) string {
	switch allowed := conditions.Get(check, machinev1.RemediationAllowedCondition); {
	case metav1.HasAnnotation(check.ObjectMeta, PausedAnnotation):
		return "is paused"
	case allowed != nil && allowed.Status == corev1.ConditionFalse:
		return "has more unhealthy Machines than its maxUnhealthy allows"
	default:
		return ""
	}
}

// Verdict is what a check makes of a Machine. A higher one is worse.
type Verdict int

// The verdicts. Doubtful is unhealthy for less than the check's timeout.
const (
	Healthy Verdict = iota
	Doubtful
	Unhealthy
)

// Judge applies the check to the Machine as it is now. The Node is nil if there is none. Unlike the check itself,
// it gives a first boot its time from the server's creation.
func Judge(
	check *machinev1.MachineHealthCheck, machine *machinev1.Machine, node *corev1.Node, serverCreated, now time.Time,
) Verdict {
	after := func(since time.Time, timeout time.Duration) Verdict {
		if now.Sub(since) >= timeout {
			return Unhealthy
		}
		return Doubtful
	}
	switch startup := check.Spec.NodeStartupTimeout; {
	case node != nil:
	case machine.Status.NodeRef != nil:
		return Unhealthy
	case startup == nil:
		return after(serverCreated, defaultStartupTimeout)
	case startup.Duration == 0:
		return Healthy
	default:
		return after(serverCreated, startup.Duration)
	}
	verdict := Healthy
	for _, unhealthy := range check.Spec.UnhealthyConditions {
		if found := conditions.GetNodeCondition(node, unhealthy.Type); found != nil &&
			found.Status == unhealthy.Status {
			verdict = max(verdict, after(found.LastTransitionTime.Time, unhealthy.Timeout.Duration))
		}
	}
	return verdict
}
