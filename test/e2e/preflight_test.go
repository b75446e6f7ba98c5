package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	preflightUnknownUUID = "99999999-9999-4999-8999-999999999999"

	preflightPassed   = "mapi_cloudscale_machineset_preflight_passed"
	preflightProblems = "mapi_cloudscale_machineset_preflight_problems"
)

func preflightEvents(s *scenario.Scenario, set string) []corev1.Event {
	return slices.DeleteFunc(s.Events(set), func(e corev1.Event) bool { return !strings.HasPrefix(e.Reason, "Preflight") })
}

func preflightWaitFailure(s *scenario.Scenario, set, text string) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("MachineSet %s to fail its preflight with %q", set, text), func() error {
		var seen []string
		for _, event := range preflightEvents(s, set) {
			if event.Reason == "PreflightFailed" && event.Type == corev1.EventTypeWarning && strings.Contains(event.Message, text) {
				return nil
			}
			seen = append(seen, event.Message)
		}
		return fmt.Errorf("saw %q", seen)
	})
}

func TestPreflightNamesWhatBreaksASetAtZero(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Project.AddCustomImage("elsewhere", "rma1")
	s.SetSecret("revoked", map[string]string{"token": s.NewMarker()})
	s.SetSecret("broken", map[string]string{"userData": "error std.extVar('context').data.ca", "ca": s.NewMarker()})
	s.SetSecret("curious", map[string]string{"userData": "local m = std.extVar('context').machine; [m.metadata.uid, m.status.phase]"})
	secret := func(field, name string) scenario.Edit { return scenario.Set(field, scenario.Object{"name": name}) }
	subnet := []scenario.Object{{"type": "Private", "addresses": []scenario.Object{{"subnetUUID": preflightUnknownUUID}}}}

	s.NewMachineSet("good", 0, secret("userDataSecret", "curious"))
	s.NewMachineSet("master", 0, scenario.Label(scenario.RoleLabel, "master"), scenario.Set("image", "custom:long-gone"))
	cases := map[string]struct {
		edit        scenario.Edit
		check, text string
	}{
		"invalid":   {scenario.Unset("image"), "spec", "image: "},
		"no-token":  {secret("tokenSecret", "absent"), "token", "tokenSecret: Secret absent"},
		"revoked":   {secret("tokenSecret", "revoked"), "token", "tokenSecret: the token in Secret revoked cannot be used"},
		"zone":      {scenario.Set("zone", "lpg9"), "zone", `zone: the cloud has no zone "lpg9"`},
		"flavor":    {scenario.Set("flavor", "flex-16-5"), "flavor", `flavor: the cloud has no flavor "flex-16-5"`},
		"image":     {scenario.Set("image", "custom:elsewhere"), "image", "does not exist in zone lpg1"},
		"network":   {scenario.Set("interfaces", []scenario.Object{{"type": "Private", "networkUUID": preflightUnknownUUID}}), "network", "interfaces[0].networkUUID"},
		"subnet":    {scenario.Set("interfaces", subnet), "network", "interfaces[0].addresses[0].subnetUUID"},
		"group":     {scenario.Set("serverGroups", []string{preflightUnknownUUID}), "server_groups", "serverGroups[0]"},
		"pool":      {poolsServe(preflightUnknownUUID), "load_balancer_pools", "loadBalancerPools[0].uuid"},
		"no-data":   {secret("userDataSecret", "absent"), "user_data", "userDataSecret: Secret absent"},
		"user-data": {secret("userDataSecret", "broken"), "user_data", "userDataSecret: Secret broken"},
	}
	for name, c := range cases {
		s.NewMachineSet(name, 0, c.edit)
	}
	for name, c := range cases {
		preflightWaitFailure(s, name, c.text)
		s.WaitMetricAtLeast(preflightProblems, cluster.Labels{"machineset": name, "check": c.check}, 1)
		s.WaitMetric(preflightPassed, cluster.Labels{"machineset": name}, 0)
	}
	s.WaitMetric(preflightPassed, cluster.Labels{"machineset": "good"}, 1)
	assert.Empty(t, preflightEvents(s, "good"))
	assert.Empty(t, preflightEvents(s, "master"))

	// Mended in the set, in a Secret's content, and by a new Secret.
	s.EditMachineSet("flavor", scenario.Set("flavor", "flex-16-4"))
	s.SetSecret("broken", map[string]string{"userData": "{}"})
	s.SetSecret("absent", map[string]string{"token": s.Token, "userData": "{}"})
	for _, name := range []string{"flavor", "user-data", "no-token", "no-data"} {
		s.WaitEvent(name, "PreflightPassed")
		s.WaitMetric(preflightPassed, cluster.Labels{"machineset": name}, 1)
	}
	require.NoError(t, s.Client.Delete(s.Ctx, &machinev1.MachineSet{ObjectMeta: s.Meta("zone")}))
	s.WaitUntil("the deleted set's series to go", func() bool {
		return len(s.Metrics().Select(preflightProblems, cluster.Labels{"machineset": "zone"})) == 0
	})
	assert.Empty(t, s.CloudWrites())
}

func TestPreflightFollowsTheCloudAndSitsOutAnOutage(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-inventory-interval=100ms"))
	s.NewMachineSet("app", 0)
	s.NewMachineSet("bystander", 0, scenario.Set("flavor", "plus-16-4"))
	capacityWait(s, "app", capacityNode{Cores: 4, MemoryBytes: 16 * capacityGiB, DiskBytes: 100 * capacityGiB})

	s.Project.RemoveFlavor("flex-16-4")
	preflightWaitFailure(s, "app", `no flavor "flex-16-4"`)

	endOutage := s.Cloud.Inject(cloudsim.Unavailable())
	s.WaitInventory()
	s.WaitInventory()
	assert.Len(t, preflightEvents(s, ""), 1, "an outage neither breaks a set nor mends one")

	s.Project.AddFlavor("flex-16-4", 4, 16, "lpg1")
	endOutage()
	s.WaitEvent("app", "PreflightPassed")
	s.Cloud.RevokeToken(s.Token)
	preflightWaitFailure(s, "bystander", "cannot be used")
}

func TestPreflightCostDoesNotGrowWithTheSets(t *testing.T) {
	t.Parallel()
	// With this interval no list is ever too old, so every call is one that a check asked for.
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithAPIProxy(), scenario.WithFlags("-inventory-interval=1m"))
	const sets = 20
	selector := scenario.Set("userDataSecretSelector", scenario.Object{"matchLabels": scenario.Object{"any": "thing"}})
	for i := range sets {
		s.NewMachineSet(fmt.Sprint("set-", i), 0, selector, scenario.Set("image", fmt.Sprint("custom:missing-", i)))
	}
	s.StartProvider()
	s.WaitUntil("every set to be reported", func() bool { return len(preflightEvents(s, "")) == sets })
	// A failing set of its own, which reads no catalogue and no Secret, shows that a further round has ended.
	anotherRound := func(name string) {
		s.NewMachineSet(name, 0, scenario.Unset("image"), scenario.Unset("userDataSecret"))
		preflightWaitFailure(s, name, "image: ")
	}
	secretLists := func() int {
		return len(slices.DeleteFunc(s.Proxy.Requests(), func(r cluster.APIRequest) bool { return r.Resource != "secrets" || r.Verb != "list" }))
	}
	anotherRound("first")
	anotherRound("second")
	before := secretLists()
	anotherRound("third")
	anotherRound("fourth")

	assert.Equal(t, before, secretLists(), "renders while neither a template nor a Secret changed")
	for _, catalogue := range []string{"flavors", "custom-images", "networks"} {
		// One that another controller began earlier, and one fresh enough to find fault.
		assert.Contains(t, []int{1, 2}, s.Cloud.Count("GET /v1/"+catalogue), "lists of %s", catalogue)
	}
	for _, event := range preflightEvents(s, "") {
		assert.EqualValues(t, 1, event.Count, "repeats of the event on %s", event.InvolvedObject.Name)
	}
}
