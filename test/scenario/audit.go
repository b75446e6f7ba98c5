package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// controller-runtime and net/http recover from a panic and only log it.
var panicLine = regexp.MustCompile(`(?m)^panic: |^fatal error: |Observed a panic|http: panic serving`)

const raceReport = "WARNING: DATA RACE"

// missingRight is the API server's refusal by RBAC, in a log line of any format.
var missingRight = regexp.MustCompile(`.*(User \\*"system:serviceaccount:[^:]+:` + cluster.ProviderName + `\\*" cannot |cannot set (blockOwnerDeletion|an ownerRef)).*`)

// finish checks what must hold in every scenario, then clears the shared cluster of this one.
func (s *Scenario) finish() {
	ctx, cancel := s.deadline()
	defer cancel()

	visible := map[string]string{}
	for i, provider := range s.providers {
		// A stopped provider has no metrics, and a secured one serves them only to the test.
		if metrics, err := provider.Metrics(ctx); err == nil {
			visible[fmt.Sprintf("the metrics of provider %d", i+1)] = metrics.Text
		}
		provider.Kill()
		logs := provider.Logs()
		visible[fmt.Sprintf("the log of provider %d", i+1)] = logs
		if at := panicLine.FindStringIndex(logs); at != nil {
			s.T.Errorf("provider %d panicked:\n%.4000s", i+1, logs[at[0]:])
		}
		if at := strings.Index(logs, raceReport); at >= 0 {
			s.T.Errorf("provider %d has a data race:\n%.8000s", i+1, logs[at:])
		}
	}

	var events corev1.EventList
	var machines machinev1.MachineList
	var sets machinev1.MachineSetList
	for place, list := range map[string]client.ObjectList{"an event": &events, "a Machine": &machines, "a MachineSet": &sets} {
		assert.NoError(s.T, s.Client.List(ctx, list, client.InNamespace(s.Namespace)))
		visible[place] = toJSON(list)
	}
	visible["an earlier version of a Machine"] = s.history.text()

	for place, text := range visible {
		if strings.Contains(text, "is forbidden") {
			assert.Empty(s.T, missingRight.FindString(text), "%s shows that config/default/rbac.yaml lacks a right", place)
		}
		s.AssertNoSecret(place, text)
	}
	if s.T.Failed() {
		s.report(machines.Items, events.Items)
	}
	assert.NoError(s.T, s.clear(ctx), "clearing the scenario's objects")
}

func (s *Scenario) report(machines []machinev1.Machine, events []corev1.Event) {
	var text strings.Builder
	for i, provider := range s.providers {
		fmt.Fprintf(&text, "\n--- end of the log of provider %d\n", i+1)
		for line := range strings.SplitSeq(cluster.Tail(provider.Logs(), 40), "\n") {
			fmt.Fprintf(&text, "%.400s\n", line)
		}
	}
	text.WriteString("--- Machines\n")
	for _, machine := range machines[:min(len(machines), 20)] {
		fmt.Fprintf(&text, "%s phase=%s deleting=%t\n", machine.Name, Phase(&machine), machine.DeletionTimestamp != nil)
		if message := machine.Status.ErrorMessage; message != nil {
			fmt.Fprintf(&text, "    error: %s\n", *message)
		}
		for _, c := range machine.Status.Conditions {
			fmt.Fprintf(&text, "    %s=%s %s %s\n", c.Type, c.Status, c.Reason, c.Message)
		}
	}
	text.WriteString("--- events\n")
	for _, event := range events[max(0, len(events)-40):] {
		fmt.Fprintf(&text, "%s %s %s: %s\n", event.InvolvedObject.Name, event.Type, event.Reason, event.Message)
	}
	text.WriteString("--- servers\n")
	for _, server := range s.Project.Servers() {
		fmt.Fprintf(&text, "%s %s %s %v\n", server.UUID, server.Name, server.Status, server.Tags)
	}
	s.T.Log(text.String())
}

// clear removes what would otherwise keep the shared controllers busy or grow every later provider's cache.
func (s *Scenario) clear(ctx context.Context) error {
	here := client.InNamespace(s.Namespace)
	var machines machinev1.MachineList
	var errs []error
	if s.settings.workloads {
		for _, kind := range []client.Object{
			&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.DaemonSet{}, &appsv1.StatefulSet{},
		} {
			errs = append(errs, s.Client.DeleteAllOf(ctx, kind, here))
		}
	}
	errs = append(errs,
		s.Client.DeleteAllOf(ctx, &machinev1.MachineHealthCheck{}, here),
		s.Client.DeleteAllOf(ctx, &machinev1.MachineSet{}, here),
		s.Client.DeleteAllOf(ctx, &corev1.Pod{}, here, client.GracePeriodSeconds(0)),
		s.Client.DeleteAllOf(ctx, &machinev1.Machine{}, here),
		s.Client.List(ctx, &machines, here),
	)
	for i := range machines.Items {
		errs = append(errs, s.Client.Patch(ctx, &machines.Items[i], withoutFinalizers))
	}
	for i := range errs {
		errs[i] = client.IgnoreNotFound(errs[i])
	}
	return errors.Join(append(errs, s.Kubelets.RemoveNodes(ctx))...)
}

func toJSON(value any) string {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err.Error()
	}
	return string(text)
}
