package admission

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

func TestASelectorMayNotLeaveMachinesBehindOrMissTheTemplate(t *testing.T) {
	t.Parallel()
	type labels = map[string]string
	type selection struct{ selector, template labels }
	both := func(l labels) selection { return selection{l, l} }
	app, other, team := labels{"set": "app"}, labels{"set": "other"}, labels{"team": "a"}
	const missesTemplate = "must match spec.template.metadata.labels"
	for name, test := range map[string]struct {
		old, latest       selection
		created, deleting bool
		refusal           string
	}{
		"renamed":                         {old: both(app), latest: both(other), refusal: "such as app-1"},
		"renamed while the last one goes": {old: both(app), latest: both(other), deleting: true},
		"narrowed to a label it has":      {old: both(app), latest: both(labels{"set": "app", "team": "a"})},
		"handed its Machines":             {old: both(other), latest: both(app)},
		"already left behind":             {old: both(other), latest: both(labels{"set": "third"})},
		"the selector alone":              {old: both(app), latest: selection{team, app}, refusal: missesTemplate},
		"the template alone":              {old: both(app), latest: selection{app, other}, refusal: missesTemplate},
		"emptied":                         {old: both(app), latest: selection{nil, app}, refusal: "not be empty"},
		"malformed":                       {old: both(app), latest: both(labels{"a b": "c"}), refusal: `"a b"`},
		"a new set":                       {created: true, latest: selection{app, other}, refusal: missesTemplate},
		"a wrong set is scaled":           {old: selection{app, other}, latest: selection{app, other}},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			unowned := bed.NewMachine("unowned", testbed.Label("set", "app"))
			setWith := func(s selection) *machinev1.MachineSet {
				set := &machinev1.MachineSet{}
				set.Namespace, set.Name, set.UID = testbed.Namespace, "app", "app"
				set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = s.selector, s.template
				set.Spec.Template.Spec = unowned.Spec
				return set
			}
			old := setWith(test.old)
			bed.NewMachine("app-1", func(m *machinev1.Machine) {
				m.Labels = labels{"set": "app", "team": "a"}
				m.OwnerReferences = machines.FromTemplate(old).OwnerReferences
			})
			if test.deleting {
				bed.Delete("app-1")
			}
			if test.created {
				old = nil
			}

			response := (&Validator{Live: bed.Client}).machineSet(bed.Ctx, old, setWith(test.latest))
			require.Equal(t, test.refusal == "", response.Allowed, response.Result.Message)
			assert.Contains(t, response.Result.Message, test.refusal)
		})
	}
}
