package images

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func (w *world) planPruning(only ...string) *Pruning {
	pruning, err := w.PlanPruning(w.Ctx, PruneOptions{Only: only, Grace: time.Hour})
	require.NoError(w.T, err)
	return pruning
}

func (w *world) remaining() (names []string) {
	for _, image := range w.Project.CustomImages() {
		if image.Slug != cloudsim.ExampleImageSlug {
			names = append(names, image.Name)
		}
	}
	return names
}

func keptBecause(t *testing.T, pruning *Pruning, name string) string {
	for _, verdict := range pruning.Images {
		if verdict.Name == name {
			return verdict.Kept
		}
	}
	require.FailNow(t, "no verdict on "+name)
	return ""
}

// showServer makes the cloud list one server of 50 days, whose image is as given.
func (w *world) showServer(image string) {
	w.Cloud.Inject(cloudsim.Fault{Route: "GET /v1/servers", Body: fmt.Sprintf(
		`[{"uuid": "u", "name": "sister", "zone": {"slug": "lpg1"}, "created_at": %q, "image": %s}]`,
		w.ago(50*day).Format(time.RFC3339), image)})
}

func TestPruneKeepsWhatIsOrMayBeInUse(t *testing.T) {
	const byServer = "in use by server sister"
	for name, c := range map[string]struct {
		arrange func(w *world, old string)
		kept    string
	}{
		"nothing uses it": {func(*world, string) {}, ""},
		"a template names its UUID in capitals": {
			func(w *world, old string) { w.addSet("pinned", boots(strings.ToUpper(old))) },
			"in use by MachineSet pinned",
		},
		"a template of another namespace names it": {func(w *world, old string) {
			w.addSet("pinned", boots(old), func(m *machinev1.Machine) { m.Namespace = "other" })
		}, "in use by MachineSet other/pinned"},
		"a spec names it under a misspelt key": {func(w *world, old string) {
			w.NewMachine("typo", func(m *machinev1.Machine) {
				m.Spec.ProviderSpec.Value.Raw = fmt.Appendf(nil, `{"imgae": %q, "tokenSecret": {"name": "token"}}`, old)
			})
		}, "in use by Machine typo"},
		"a Machine's server is not listed": {func(w *world, _ string) {
			server := w.addServer("app-1", "custom:rhcos", day)
			w.Project.HideServers(server.UUID)
			w.NewMachine("app-1", boots("custom:rhcos"), runsOn(server.UUID))
		}, "in use by Machine app-1"},
		"a sister's server was created from it by UUID": {
			func(w *world, old string) { w.addServer("sister", old, day) }, byServer,
		},
		"a server shows the slug and the winner's name": {
			func(w *world, _ string) { w.addServer("sister", "custom:rhcos", day) }, "",
		},
		"a server shows its slug and a former name": {
			func(w *world, _ string) { w.showServer(`{"slug": "custom:rhcos", "name": "former"}`) }, byServer,
		},
		"a server shows its name and a former slug": {
			func(w *world, _ string) { w.showServer(`{"slug": "custom:former", "name": "old"}`) }, byServer,
		},
		"a server that is older than the winner shows the winner's name": {
			func(w *world, _ string) { w.showServer(`{"slug": "custom:rhcos", "name": "new"}`) }, byServer,
		},
		"a server fits no image": {
			func(w *world, _ string) { w.showServer(`{"slug": "custom:former", "name": "former"}`) }, byServer,
		},
		"a server's image is unreadable": {func(w *world, _ string) { w.showServer(`7`) }, byServer},
		"a server is older than it": {
			func(w *world, _ string) { w.addServer("sister", "custom:gone", 200*day) }, "",
		},
		"a server has a stock image": {func(w *world, _ string) { w.addServer("sister", "debian-13", day) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old := w.addImage("old", "rhcos", 100*day)
			w.addImage("new", "rhcos", 10*day)
			c.arrange(w, old)

			pruning := w.planPruning()
			assert.Equal(t, c.kept, keptBecause(t, pruning, "old"))
			assert.Empty(t, w.Cloud.Writes())
			require.NoError(t, w.Prune(w.Ctx, pruning))
			if c.kept == "" {
				assert.Equal(t, []string{"new"}, w.remaining())
			} else {
				assert.Equal(t, []string{"old", "new"}, w.remaining())
			}
		})
	}
}

func TestPruneKeepsWhatASlugStandsForOrJustDid(t *testing.T) {
	w := newWorld(t)
	w.addImage("last in rma1", "rhcos", 30*day)
	w.addImage("superseded", "rhcos", 20*day, "lpg1")
	w.addImage("just superseded", "rhcos", 10*day, "lpg1")
	w.addImage("winner", "rhcos", time.Minute, "lpg1")
	w.addImage("twin a", "twins", day)
	w.addImage("twin b", "twins", day)

	pruning := w.planPruning()
	assert.Equal(t, "it is the newest with its slug in zone rma1", keptBecause(t, pruning, "last in rma1"))
	assert.Contains(t, keptBecause(t, pruning, "just superseded"), "less than 60m ago")
	assert.Equal(t, 1, pruning.Deletable())
	assert.Zero(t, w.planPruning("twin a", "twin b").Deletable(), "either may be the one that the cloud takes")
	w.Bed.Clock.Step(time.Hour)
	require.NoError(t, w.Prune(w.Ctx, w.planPruning()))
	assert.Equal(t, []string{"last in rma1", "twin a", "twin b", "winner"}, w.remaining())
}

func TestAnImageThatIsListedDuringItsImportSupersedesNothing(t *testing.T) {
	w := newWorld(t)
	w.addImage("old", "rhcos", 30*day)
	coming, slugless := w.addImage("coming", "rhcos", day), w.addImage("slugless", "", day)
	w.Cloud.Inject(cloudsim.Fault{Route: "GET /v1/custom-images/import", Body: fmt.Sprintf(
		`[{"uuid": %q, "status": "in_progress"}, {"uuid": %q, "status": "started"}]`, coming, slugless)})

	pruning := w.planPruning("old", "coming", "slugless")
	assert.Equal(t, "no newer, finished image has its slug", keptBecause(t, pruning, "old"))
	assert.Equal(t, "it is being imported", keptBecause(t, pruning, "coming"))
	assert.Equal(t, "it is being imported", keptBecause(t, pruning, "slugless"))
}

func TestImagesThatMayBeAnotherClustersGoOnlyByName(t *testing.T) {
	w := newWorld(t)
	w.addImage("their old", "theirs", 30*day)
	w.addImage("their new", "theirs", 20*day)
	slugless := w.addImage("slugless", "", 10*day)
	assert.Zero(t, w.planPruning().Deletable())
	assert.False(t, w.planPruning().Refused())

	pruning := w.planPruning("their old", "their new", " "+strings.ToUpper(slugless)+"\n")
	require.NoError(t, w.Prune(w.Ctx, pruning))
	assert.Equal(t, []string{"their new"}, w.remaining())
	assert.Equal(t, "it wins its slug", keptBecause(t, pruning, "their new"))
	assert.True(t, pruning.Refused())

	_, err := w.PlanPruning(w.Ctx, PruneOptions{Only: []string{"their new", "nonesuch"}})
	assert.ErrorContains(t, err, `no custom image has the name or UUID "nonesuch"`)
}

func TestPruneJudgesEachImageAfreshAndDeletesOnlyWhatWasShown(t *testing.T) {
	w := newWorld(t)
	third := w.addImage("third", "rhcos", 40*day)
	second := w.addImage("second", "rhcos", 30*day)
	w.addImage("first", "rhcos", 20*day)
	w.addImage("winner", "rhcos", 10*day)
	pruning := w.planPruning()
	require.Equal(t, 3, pruning.Deletable())

	w.addImage("not shown", "rhcos", 50*day)
	w.addSet("pinned", boots(third))
	w.Cloud.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == deleteImage && phase == cloudsim.Before {
			w.addServer("sister", second, 0)
		}
	})
	require.NoError(t, w.Prune(w.Ctx, pruning))
	assert.Equal(t, []string{"not shown", "third", "second", "winner"}, w.remaining())
	assert.Contains(t, w.progress.String(), "Kept image second ("+second+"): in use by server sister")
}

func TestPruneStopsAtARefusalAndALaterRunFinishes(t *testing.T) {
	w := newWorld(t)
	for _, days := range []int{3, 2, 1} {
		w.addImage(fmt.Sprint(days), "rhcos", time.Duration(days)*day)
	}
	w.Cloud.Inject(cloudsim.Fault{Route: deleteImage, Status: http.StatusBadRequest}.Once())
	stale := w.planPruning()
	require.ErrorContains(t, w.Prune(w.Ctx, stale), "deleting image 2")
	assert.Len(t, w.remaining(), 3)

	require.NoError(t, w.Prune(w.Ctx, w.planPruning()))
	require.NoError(t, w.Prune(w.Ctx, stale))
	assert.Equal(t, []string{"1"}, w.remaining())
	assert.Equal(t, 3, w.Cloud.Count(deleteImage))
}

func TestTheFreezeAndTheBreakerStopWritesThatWerePlannedBefore(t *testing.T) {
	for class, stop := range stops {
		t.Run(string(class), func(t *testing.T) {
			w := newWorld(t)
			w.addImage("old", "rhcos", 100*day)
			w.addImage("new", "rhcos", 10*day)
			pruning, plan := w.planPruning(), w.plan(ImportOptions{})
			stop(w)
			assert.Equal(t, class, fault.ClassOf(w.Prune(w.Ctx, pruning)))
			assert.Equal(t, class, fault.ClassOf(w.Import(w.Ctx, plan, day)))
			assert.Empty(t, w.Cloud.Writes())
		})
	}
}
