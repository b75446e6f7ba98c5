package promise

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// neverJoins is a flavor on whose servers no kubelet runs.
const neverJoins = "plus-32-8"

// world is a scenario whose records can be saved, and restored in another.
type world struct {
	*scenario.Scenario
	pool string
	// keys are those of every record that was noted so far.
	keys facts
}

func newWorld(t *testing.T) *world {
	// An attempt stays open however old its snapshot is.
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithFlags("-create-settle-window=876000h"))
	// Records hold the token's fingerprint.
	s.Project.AddToken(cloudsim.ExampleToken)
	s.SetToken(cloudsim.ExampleToken)
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Flavor != neverJoins })
	return &world{Scenario: s, pool: newPool(s), keys: facts{}}
}

// note adds the keys of what is stored now, and of what the Machines have held before.
func (w *world) note() facts {
	now := w.snapshot()
	for _, machine := range slices.Clone(now.Machines) {
		for _, version := range w.History(machine.Name) {
			now.Machines = append(now.Machines, *version)
		}
	}
	for _, r := range now.records() {
		if r.isJSON() {
			w.keys.addJSON(w.T, r.place, []byte(r.text))
		} else {
			w.keys.add(r.place)
		}
	}
	return w.keys
}

// requireKept fails if a value of the snapshot is no longer stored.
func (w *world) requireKept(stored snapshot) {
	w.T.Helper()
	kept := w.values(stored).lines()
	require.NotEmpty(w.T, kept)
	require.Empty(w.T, w.values(w.snapshot()).missing(kept), "values that were lost or changed")
}

func TestTheProviderStoresTheReleasedKeys(t *testing.T) {
	t.Parallel()
	for _, situation := range situations {
		t.Run(situation.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.StartProvider()
			situation.reach(w)
			if *update {
				save(t, situation.name, w.snapshot())
			}
			w.note()
			situation.leave(w)
			golden("stored-"+situation.name).await(w.Scenario, w.note)
		})
	}
}

func save(t *testing.T, situation string, taken snapshot) {
	release, err := os.ReadFile("release")
	require.NoError(t, err)
	dir := filepath.Join("testdata", "snapshots", string(release[:7]))
	require.NoError(t, os.MkdirAll(dir, 0o755))
	text, err := json.MarshalIndent(taken, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, situation+".json"), append(text, '\n'), 0o644))
}

func TestTheProviderResumesFromWhatEachReleaseStored(t *testing.T) {
	if *update {
		t.Skip("the snapshots are being written")
	}
	t.Parallel()
	releases, err := filepath.Glob("testdata/snapshots/*")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		for _, situation := range situations {
			t.Run(filepath.Base(release)+"/"+situation.name, func(t *testing.T) {
				t.Parallel()
				text, err := os.ReadFile(filepath.Join(release, situation.name+".json"))
				require.NoError(t, err)
				var stored snapshot
				require.NoError(t, json.Unmarshal(text, &stored))
				requireStatusesDecodeWhole(t, stored)

				w := newWorld(t)
				stored = w.restore(stored)
				w.StartProvider()
				situation.resume(w, stored)
				situation.leave(w)
			})
		}
	}
}

func requireStatusesDecodeWhole(t *testing.T, stored snapshot) {
	for _, machine := range stored.Machines {
		status, err := providerspec.ParseStatus(machine.Status.ProviderStatus)
		require.NoError(t, err)
		encoded, err := status.Encode()
		require.NoError(t, err)
		require.JSONEq(t, string(machine.Status.ProviderStatus.Raw), string(encoded.Raw), machine.Name)
	}
}

// named returns the Machines whose names begin so.
func (w *world) named(prefix string) (names []string) {
	for _, machine := range w.snapshot().Machines {
		if strings.HasPrefix(machine.Name, prefix) {
			names = append(names, machine.Name)
		}
	}
	require.NotEmpty(w.T, names, "Machines named %s*", prefix)
	return names
}

func newPool(s *scenario.Scenario) string {
	return s.Project.AddPool(s.Project.AddLoadBalancer("router").UUID, "https").UUID
}

func servesPool(pool string) scenario.Edit {
	return scenario.Set("loadBalancerPools", []scenario.Object{{"uuid": pool, "port": 443, "monitorPort": 1936}})
}

func annotateSet(s *scenario.Scenario, name string, annotations map[string]string) {
	s.T.Helper()
	scenario.Update(s, name, func(set *machinev1.MachineSet) {
		set.Annotations = labels.Merge(set.Annotations, annotations)
	})
}

func waitSetCondition(s *scenario.Scenario, name, kind, reason string) machinev1.Condition {
	s.T.Helper()
	var found machinev1.Condition
	scenario.WaitFor(s, name, "have "+kind+": "+reason, func(set *machinev1.MachineSet) bool {
		return slices.ContainsFunc(set.Status.Conditions, func(condition machinev1.Condition) bool {
			found = condition
			return string(condition.Type) == kind && condition.Reason == reason
		})
	})
	return found
}
