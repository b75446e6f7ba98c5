package scenario

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// Phases of a Machine.
const (
	Provisioning = machinev1.PhaseProvisioning
	Provisioned  = machinev1.PhaseProvisioned
	Running      = machinev1.PhaseRunning
	Deleting     = machinev1.PhaseDeleting
	Failed       = machinev1.PhaseFailed
)

// Timeout bounds every wait. Only a failing test takes that long; SCENARIO_TIMEOUT=15s fails sooner.
var Timeout = func() time.Duration {
	if timeout, err := time.ParseDuration(os.Getenv("SCENARIO_TIMEOUT")); err == nil {
		return timeout
	}
	return 3 * time.Minute
}()

// Eventually calls check, on the test's goroutine and ever less often, until it returns nil.
// At the deadline it fails the test with the last error, which should describe what it saw.
func (s *Scenario) Eventually(what string, check func() error) {
	s.T.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.T.Fatalf("gave up waiting for %s after %s: %v", what, Timeout, err)
		}
		time.Sleep(pause)
	}
}

// WaitUntil is Eventually for a condition with nothing to report.
func (s *Scenario) WaitUntil(what string, holds func() bool) {
	s.T.Helper()
	s.Eventually(what, func() error {
		if !holds() {
			return errors.New("it did not happen")
		}
		return nil
	})
}

// WaitFor waits until an object of any kind meets the condition, and returns it. It polls the cache and
// confirms with the API server, so it never returns a state older than the test's last write.
func WaitFor[T any, P interface {
	*T
	client.Object
}](s *Scenario, name, what string, holds func(P) bool) P {
	s.T.Helper()
	var object P
	s.Eventually(fmt.Sprintf("%T %s to %s", object, name, what), func() error {
		for _, reader := range []client.Reader{s.Cluster.Cache, s.Client} {
			object = new(T)
			if err := reader.Get(s.Ctx, s.key(name), object); err != nil {
				return err
			}
			if !holds(object) {
				return errors.New("it exists, in another state")
			}
		}
		return nil
	})
	s.noteSeen(object)
	return object
}

// WaitDeleted waits until no object of that kind has the name. The scenario must have seen one.
func (s *Scenario) WaitDeleted(name string, kind client.Object) {
	s.T.Helper()
	s.assertKnown(name, kind)
	s.WaitUntil(fmt.Sprintf("%T %s to be gone", kind, name), func() bool {
		return apierrors.IsNotFound(s.Cluster.Cache.Get(s.Ctx, s.key(name), kind)) && !s.Exists(name, kind)
	})
}

// WaitGone waits until the Machine no longer exists.
func (s *Scenario) WaitGone(machine string) {
	s.T.Helper()
	s.WaitDeleted(machine, &machinev1.Machine{})
}

// Phase returns a Machine's phase, which is empty at first.
func Phase(machine *machinev1.Machine) string { return ptr.Deref(machine.Status.Phase, "") }

// WaitPhase waits for a Machine's phase.
func (s *Scenario) WaitPhase(machine, phase string) *machinev1.Machine {
	s.T.Helper()
	return WaitFor(s, machine, "be "+phase, func(m *machinev1.Machine) bool { return Phase(m) == phase })
}

// WaitMachines waits until a MachineSet has exactly that many Machines, all in that phase,
// and returns their names in order.
func (s *Scenario) WaitMachines(set string, count int, phase string) []string {
	s.T.Helper()
	var names []string
	s.Eventually(fmt.Sprintf("MachineSet %s to have %d Machines, all %s", set, count, phase), func() error {
		names = nil
		phases := map[string]int{}
		for _, machine := range s.Machines(set) {
			names = append(names, machine.Name)
			if machine.DeletionTimestamp != nil && Phase(&machine) != Deleting {
				phases["about to be deleted"]++
			} else {
				phases[Phase(&machine)]++
			}
		}
		if len(names) != count || phases[phase] != count {
			return fmt.Errorf("it has %v", phases)
		}
		return nil
	})
	return names
}

// WaitRunning waits until a MachineSet has exactly that many Machines, all Running, and returns their names.
func (s *Scenario) WaitRunning(set string, count int) []string {
	s.T.Helper()
	return s.WaitMachines(set, count, Running)
}

// Condition returns a Machine's condition, or the zero value.
func Condition(machine *machinev1.Machine, kind string) machinev1.Condition {
	for _, condition := range machine.Status.Conditions {
		if string(condition.Type) == kind {
			return condition
		}
	}
	return machinev1.Condition{}
}

// WaitCondition waits for a Machine's condition to have that status and, unless it is "", that reason.
func (s *Scenario) WaitCondition(machine, kind string, status corev1.ConditionStatus, reason string) machinev1.Condition {
	s.T.Helper()
	return Condition(WaitFor(s, machine, fmt.Sprintf("have %s=%s %s", kind, status, reason), func(m *machinev1.Machine) bool {
		condition := Condition(m, kind)
		return condition.Status == status && (reason == "" || condition.Reason == reason)
	}), kind)
}

// WaitEvent waits for an event with that reason about the object of that name, or about any for "".
func (s *Scenario) WaitEvent(name, reason string) corev1.Event {
	s.T.Helper()
	var found corev1.Event
	s.Eventually(fmt.Sprintf("event %s on %q", reason, name), func() error {
		var seen []string
		for _, found = range s.events(name) {
			if found.Reason == reason {
				return nil
			}
			seen = append(seen, found.Reason)
		}
		slices.Sort(seen)
		return fmt.Errorf("saw only %v", slices.Compact(seen))
	})
	return found
}

// Metrics scrapes the provider.
func (s *Scenario) Metrics() *cluster.Metrics {
	s.T.Helper()
	var metrics *cluster.Metrics
	// The metrics listener may open a moment after the probes.
	s.Eventually("the provider's metrics", func() (err error) {
		metrics, err = s.Provider.Metrics(s.Ctx)
		return err
	})
	return metrics
}

// Metric adds up the provider's series of that name and labels, of which there may be none.
// It fails the test unless the provider defines a metric of that name, with those labels.
func (s *Scenario) Metric(name string, labels cluster.Labels) float64 {
	s.T.Helper()
	definitions := metrics.Definitions()
	i := slices.IndexFunc(definitions, func(d metrics.Definition) bool { return d.Name == name })
	require.GreaterOrEqual(s.T, i, 0, "the provider has no metric %s", name)
	for label := range labels {
		require.Contains(s.T, definitions[i].Labels, label, "labels of %s", name)
	}
	return s.Metrics().Sum(name, labels)
}

// WaitMetric waits until the provider has series of that name and labels, and they add up to want.
func (s *Scenario) WaitMetric(name string, labels cluster.Labels, want float64) {
	s.T.Helper()
	s.waitMetric(name, labels, fmt.Sprint("= ", want), func(sum float64) bool { return sum == want })
}

// WaitMetricAtLeast is WaitMetric for a value that may grow on, such as a count of retries.
func (s *Scenario) WaitMetricAtLeast(name string, labels cluster.Labels, want float64) {
	s.T.Helper()
	s.waitMetric(name, labels, fmt.Sprint(">= ", want), func(sum float64) bool { return sum >= want })
}

func (s *Scenario) waitMetric(name string, labels cluster.Labels, want string, holds func(float64) bool) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("%s%v %s", name, labels, want), func() error {
		metrics := s.Metrics()
		if len(metrics.Select(name, labels)) == 0 || !holds(metrics.Sum(name, labels)) {
			return fmt.Errorf("its series are %v", metrics.Select(name, nil))
		}
		return nil
	})
}

// WaitInventory waits until the provider has begun and finished a new list of the project's servers.
func (s *Scenario) WaitInventory() {
	s.T.Helper()
	const list = "GET /v1/servers"
	before := s.Cloud.Count(list)
	s.WaitUntil("the provider to list the servers", func() bool { return s.Cloud.Count(list) >= before+2 })
}

// WaitExit waits for a provider to end, and returns its exit code.
func (s *Scenario) WaitExit(provider *cluster.Provider) int {
	s.T.Helper()
	ctx, cancel := s.deadline()
	defer cancel()
	code, err := provider.Wait(ctx)
	require.NoError(s.T, err)
	return code
}
