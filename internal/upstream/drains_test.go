package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllertest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

var errBudget = errors.New("the budget allows no eviction")

// attempt is a drain that holds its worker until the test ends it.
type attempt struct {
	machine string
	end     chan<- error
}

// drainRig runs the drain controller around attempts that the test ends, and is its manager and cache.
type drainRig struct {
	*testbed.Bed
	*testbed.SteppedManager
	informers *startedInformers
	machines  *controllertest.FakeInformer
	attempts  chan attempt
}

// startedInformers tells when the controller has added its handler, which it does before it waits for them.
type startedInformers struct {
	*informertest.FakeInformers
	started func()
}

func (i *startedInformers) WaitForCacheSync(context.Context) bool {
	i.started()
	return true
}

func (r *drainRig) GetCache() cache.Cache { return r.informers }

func newDrainRig(t *testing.T, workers int) *drainRig {
	r := &drainRig{Bed: testbed.New(t), SteppedManager: &testbed.SteppedManager{}, attempts: make(chan attempt, 100)}
	started := make(chan struct{})
	r.informers = &startedInformers{
		&informertest.FakeInformers{Scheme: r.GetScheme()}, sync.OnceFunc(func() { close(started) }),
	}
	var err error
	r.machines, err = r.informers.FakeInformerFor(r.Ctx, &machinev1.Machine{})
	require.NoError(t, err)
	options := Options{
		Client: r.Client, DrainWorkers: workers, Durations: timing.Of(timing.Intervals{Retry: time.Millisecond}),
	}
	require.NoError(t, addDrains(r, reconcile.Func(r.drain), options))
	go func() { _ = r.Controllers[0].(manager.Runnable).Start(r.Ctx) }()
	<-started
	return r
}

func (r *drainRig) drain(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	end := make(chan error)
	r.attempts <- attempt{request.Name, end}
	select {
	case err := <-end:
		return reconcile.Result{}, err
	case <-ctx.Done():
		return reconcile.Result{}, nil
	}
}

func (r *drainRig) delete(name string) {
	r.NewMachine(name)
	r.machines.Add(r.Delete(name))
}

func (r *drainRig) next() attempt {
	r.T.Helper()
	select {
	case next := <-r.attempts:
		return next
	case <-time.After(time.Minute):
		require.FailNow(r.T, "no drain began")
		return attempt{}
	}
}

// stick makes drains that fail their first attempt, and returns the retries that then hold a worker.
func (r *drainRig) stick(count, retriesAtOnce int) (retries []attempt) {
	for i := range count {
		r.delete(fmt.Sprint("stuck-", i))
	}
	for tried := sets.New[string](); tried.Len() < count || len(retries) < retriesAtOnce; {
		if next := r.next(); tried.Has(next.machine) {
			retries = append(retries, next)
		} else {
			tried.Insert(next.machine)
			next.end <- errBudget
		}
	}
	return retries
}

func TestAsManyDrainsAsWorkersRunAtOnceAndOnlyForDeletedMachines(t *testing.T) {
	r := newDrainRig(t, 3)
	r.machines.Add(r.NewMachine("staying"))
	for _, name := range []string{"a", "b", "c", "d"} {
		r.delete(name)
	}
	first, second, third := r.next(), r.next(), r.next()
	assert.ElementsMatch(t, []string{"a", "b", "c"}, []string{first.machine, second.machine, third.machine})
	assert.Empty(t, r.attempts)
	first.end <- nil
	assert.Equal(t, "d", r.next().machine)
}

func TestMoreStuckDrainsThanWorkersLeaveHalfOfThemToNewDrains(t *testing.T) {
	r := newDrainRig(t, 4)
	assert.Len(t, r.stick(10, 2), 2)
	r.delete("a")
	r.delete("b")
	assert.ElementsMatch(t, []string{"a", "b"}, []string{r.next().machine, r.next().machine})
}

func TestEveryStuckDrainGetsItsTurn(t *testing.T) {
	const stuck = 6
	r := newDrainRig(t, 2)
	retry, retried := r.stick(stuck, 1)[0], sets.New[string]()
	// A drain joins the line after its backoff, so a few turns may pass before all are in it.
	for deadline := time.Now().Add(time.Minute); retried.Len() < stuck; retry = r.next() {
		require.True(t, time.Now().Before(deadline), "only %v were tried again", sets.List(retried))
		retried.Insert(retry.machine)
		retry.end <- errBudget
	}
	for range stuck - 1 {
		retry.end <- nil
		retry = r.next()
	}
}

func TestADrainThatAPersonGivesUpOnDoesNotWaitForItsTurn(t *testing.T) {
	r := newDrainRig(t, 2)
	r.stick(1, 1)
	r.delete("given-up")
	r.next().end <- errBudget
	before := r.Machine("given-up")
	r.machines.Update(before, r.Edit("given-up", testbed.Annotate(machinecontroller.ExcludeNodeDrainingAnnotation, "")))
	assert.Equal(t, "given-up", r.next().machine)
}
