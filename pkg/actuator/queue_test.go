package actuator_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestAMachineOverTheLimitGivesItsWorkerBackAndIsWoken(t *testing.T) {
	r := newRig(t)
	var once sync.Once
	r.Cloud.Hook(func(request cloudsim.Request, _ cloudsim.Phase) {
		if request.Route == post {
			once.Do(func() { r.add("second") })
		}
	})
	r.provision("first")
	require.Len(t, r.Project.Servers(), 1)
	assert.Contains(t, r.wakes(), "second")
	r.settle("second")
	assert.Len(t, r.Project.Servers(), 2)
}

func TestACreateWithoutAnAnswerKeepsItsSlotUntilItsServerShows(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			r := newRig(t)
			r.Cloud.Inject(cloudsim.Fault{EffectDelay: 2 * time.Minute}.On(post).Once())
			r.add("first")
			if restart {
				r.restart()
			}
			r.add("second")
			r.later("second")
			assert.Contains(t, r.requireState("second", machinev1.PhaseProvisioning, fault.Queued), "with 1 ahead")
			require.Equal(t, 1, r.Cloud.Count(post))

			r.later("first")
			assert.Contains(t, r.wakes(), "second")
			r.settle("second")
			r.requireState("second", machinev1.PhaseProvisioned, "")
			assert.Len(t, r.Project.Servers(), 2)
		})
	}
}

func TestACreateThatTheAPIAnswersWithAnErrorHoldsNobodyUp(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError}.On(post).Once())
	r.add("first")
	r.requireState("first", machinev1.PhaseProvisioning, fault.CreateUnknown)
	r.provision("second")
}

func TestCreatesIntoOneGroupStartFiveSecondsApart(t *testing.T) {
	t.Parallel()
	for name, group := range map[string]func(*rig, *providerspec.Spec){
		"antiAffinityKey": func(_ *rig, spec *providerspec.Spec) { spec.AntiAffinityKey = "app" },
		"serverGroups": func(r *rig, spec *providerspec.Spec) {
			spec.ServerGroups = []string{strings.ToUpper(r.Project.ServerGroups()[0].UUID)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.provision("first", testbed.Spec(func(spec *providerspec.Spec) { spec.AntiAffinityKey = "app" }))
			r.add("second", testbed.Spec(func(spec *providerspec.Spec) { group(r, spec) }))
			r.provision("other", testbed.Spec(func(spec *providerspec.Spec) { spec.AntiAffinityKey = "other" }))
			r.Clock.Step(4 * time.Second)
			r.settle("second")
			require.Len(t, r.Project.Servers(), 2)

			r.Clock.Step(2 * time.Second)
			r.settle("second")
			assert.Equal(t, r.serverOf("first").Groups, r.serverOf("second").Groups)
			assert.Empty(t, r.Project.GroupRaces())
		})
	}
}

func TestADeletionGoesOnWhileCreatesAreThrottled(t *testing.T) {
	r := newRig(t)
	r.provision("old")
	r.Cloud.Inject(cloudsim.TooManyRequests(time.Minute).On(post))
	r.add("new")
	r.requireState("new", machinev1.PhaseProvisioning, fault.Throttled)
	r.Delete("old")
	r.settle("old")
	assert.False(t, r.Exists("old"))
}
