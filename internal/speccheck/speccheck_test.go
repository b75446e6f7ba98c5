package speccheck_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	token       = "tok3nQzv81LmXw0pRr"
	unknownUUID = "00000000-0000-4000-8000-000000000001"
	imageURL    = "https://images.invalid/next.raw?signature=hunter2"
	importTime  = 5 * time.Minute
	listImages  = "GET /v1/custom-images"
	listImports = "GET /v1/custom-images/import"
)

type world struct {
	*testing.T
	clock   *clocktesting.FakeClock
	sim     *cloudsim.Cloud
	seed    *cloudsim.Project
	project *cloud.Project
	spec    providerspec.Spec
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, clock: clocktesting.NewFakeClock(time.Now())}
	w.sim = cloudsim.Start(cloudsim.Options{Clock: w.clock, ImportTime: importTime})
	t.Cleanup(w.sim.Close)
	w.seed = w.sim.AddProject("heron")
	w.seed.AddToken(token)
	w.seed.SeedExample(0)
	var err error
	w.project, err = cloud.NewProject(token,
		cloud.Options{URL: w.sim.URL(), Clock: w.clock, ListSpacing: time.Nanosecond, CallsPerSecond: 1e6})
	require.NoError(t, err)
	w.spec = providerspec.Spec{
		Flavor: cloudsim.ExampleFlavor, Image: cloudsim.ExampleImage, Zone: cloudsim.ExampleZone,
		Interfaces: []providerspec.Interface{{NetworkUUID: cloudsim.ExampleNetworkUUID}},
	}
	return w
}

// requireSince checks as the preflight does, whose moment stays the same from round to round.
func (w *world) requireSince(moment time.Time, class fault.Class, says string) {
	w.Helper()
	result, err := speccheck.Check(w.Context(), w.project, w.spec, moment)
	if err == nil {
		err = result.Err()
	}
	require.Equal(w, class, fault.ClassOf(err), "%v", err)
	if err != nil {
		require.ErrorContains(w, err, says)
		require.NotContains(w, err.Error(), "hunter2")
	}
}

func (w *world) require(class fault.Class, says string) {
	w.Helper()
	w.requireSince(time.Now(), class, says)
}

func (w *world) importImage(slug string) (uuid string) {
	body := fmt.Sprintf(`{"name": "next", "slug": %q, "url": %q, "zones": [%q], "user_data_handling": "pass-through"}`,
		slug, imageURL, cloudsim.ExampleZone)
	request, err := http.NewRequest(http.MethodPost, w.sim.URL()+"/v1/custom-images/import", strings.NewReader(body))
	require.NoError(w, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	var started cloud.Ref
	require.NoError(w, json.NewDecoder(response.Body).Decode(&started))
	require.NotEmpty(w, started.UUID)
	return started.UUID
}

func onSubnet(uuid string) []providerspec.Interface {
	return []providerspec.Interface{{Addresses: []providerspec.Address{{SubnetUUID: uuid}}}}
}

func TestAnEmptyListIsWaitedOutAndNotKept(t *testing.T) {
	for path, c := range map[string]struct {
		class fault.Class
		says  string
	}{
		"flavors":       {fault.CloudUnavailable, "lists no flavors at all"},
		"images":        {fault.CloudUnavailable, "lists no stock images at all"},
		"custom-images": {fault.NotFound, "the list of custom images is empty"},
		"networks":      {fault.NotFound, "the list of networks is empty"},
		"server-groups": {fault.NotFound, "the list of server groups is empty"},
	} {
		t.Run(path, func(t *testing.T) {
			w, seen := newWorld(t), time.Now()
			w.spec.ServerGroups = []string{w.seed.AddServerGroup(cloudsim.ServerGroupSeed{Name: "app"}).UUID}
			if path == "images" {
				w.spec.Image = "debian-13"
			}
			restore := w.sim.Inject(cloudsim.Fault{Body: "[]"}.On("GET /v1/" + path))
			w.requireSince(seen, c.class, c.says)

			restore()
			w.clock.Step(61 * time.Second)
			w.requireSince(seen, "", "")
		})
	}
}

func TestWhatAListLacksIsCertainUnlessAServerUsesIt(t *testing.T) {
	for kind, name := range map[string]func(spec *providerspec.Spec, group string){
		"network": func(*providerspec.Spec, string) {},
		"subnet": func(spec *providerspec.Spec, _ string) {
			spec.Interfaces = onSubnet(strings.ToUpper(cloudsim.ExampleSubnetUUID))
		},
		"server group": func(spec *providerspec.Spec, group string) {
			spec.Interfaces, spec.ServerGroups = nil, []string{group}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			group := w.seed.AddServerGroup(cloudsim.ServerGroupSeed{Name: "app"}).UUID
			name(&w.spec, group)
			partial := cloudsim.Fault{Body: `[{"uuid": "` + unknownUUID + `"}]`}
			w.sim.Inject(partial.On("GET /v1/networks"))
			w.sim.Inject(partial.On("GET /v1/server-groups"))
			w.require(fault.InvalidSpec, "the project has no "+kind)

			w.seed.AddServer(cloudsim.ServerSeed{Name: "sibling", Groups: []string{group},
				Tags: map[string]string{machines.NameTag: "sibling", machines.ClusterTag: "c-heron"}})
			w.project.Servers.Invalidate()
			w.clock.Step(time.Hour)
			w.require(fault.NotFound, "a server uses it")
		})
	}
}

func TestANetworkGivenAsASubnetIsWrongThoughAServerIsOnIt(t *testing.T) {
	w := newWorld(t)
	w.seed.AddServer(cloudsim.ServerSeed{Name: "sibling"})
	w.spec.Interfaces = onSubnet(cloudsim.ExampleNetworkUUID)
	w.require(fault.InvalidSpec, "the project has no subnet")
}

func TestACertainProblemCountsBesideOneThatMayPass(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Body: "[]"}.On(listImages))
	w.spec.Flavor = "flex-16-400"
	w.require(fault.InvalidSpec, "no flavor")
}

func TestAnImageIsWaitedForWhileItIsImported(t *testing.T) {
	w, seen := newWorld(t), time.Now()
	uuid := w.importImage("next")
	w.spec.Image = unknownUUID
	w.requireSince(seen, fault.InvalidSpec, "no custom image")
	w.spec.Image = strings.ToUpper(uuid)
	w.requireSince(seen, fault.NotFound, "it is still being imported")
	w.spec.Image = "custom:next"
	w.requireSince(seen, fault.NotFound, "an image is being imported")

	w.clock.Step(importTime)
	w.requireSince(seen, "", "")
	w.spec.Image = "custom:nest"
	w.require(fault.InvalidSpec, `did you mean "custom:next"?`)
}

func TestAnImportThatEndsBetweenTwoListsIsNotMissed(t *testing.T) {
	w := newWorld(t)
	w.importImage("next")
	w.spec.Image = "custom:next"
	w.sim.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == listImports && phase == cloudsim.Before {
			w.clock.Step(importTime)
		}
	})
	w.require("", "")
}

func TestAFailedImportEndsTheWait(t *testing.T) {
	w := newWorld(t)
	w.seed.SetImportError(imageURL, "Expected HTTP 200 from "+imageURL)
	w.spec.Image = w.importImage("next")
	w.clock.Step(importTime)
	w.require(fault.InvalidSpec, "its import failed")
	w.spec.Image = "custom:next"
	w.require(fault.InvalidSpec, "no custom image")
}

func TestAnImageIsNotCalledWrongWhileImportsCannotBeRead(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Status: http.StatusInternalServerError}.On(listImports))
	w.require("", "")
	assert.Zero(t, w.sim.Count(listImports), "an image that is there needs no list of imports")
	w.spec.Image = "custom:next"
	w.require(fault.CloudUnavailable, "HTTP 500")
}

func TestTheNewestImageWithTheSlugIsJudged(t *testing.T) {
	w := newWorld(t)
	older := w.seed.AddCustomImage("shared", cloudsim.ExampleZone)
	w.clock.Step(time.Hour)
	newer := w.seed.AddCustomImage("shared", "rma1")
	w.spec.Image = "custom:shared"
	w.require(fault.InvalidSpec, newer.UUID+", which does not exist in zone lpg1")
	_, err := w.project.CreateServer(t.Context(),
		cloud.ServerRequest{Name: "app", Flavor: w.spec.Flavor, Image: w.spec.Image, Zone: w.spec.Zone})
	require.ErrorContains(t, err, "not available in zone lpg1", "the cloud agrees")

	w.spec.Image = older.UUID
	w.require("", "")

	w.spec.Image = "custom:shared"
	w.clock.Step(time.Second)
	w.importImage("shared")
	w.require(fault.NotFound, "being imported")
	w.clock.Step(importTime)
	w.require("", "")
}
