package noise

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	step      = 30 * time.Second
	namespace = "openshift-machine-api"
	token     = "a-token-for-the-simulator"
	never     = 10000 * time.Hour

	providerSpec = `{"zone": "rma1", "flavor": "flex-16-4", "image": "custom:coreos", "rootVolumeSizeGB": 100,
		"baseDomain": "example.net", "interfaces": [{"type": "Public"}]}`
)

// epoch lies in the past, as Prometheus refuses samples from the future.
var epoch = time.Date(2025, 1, 6, 0, 0, 0, 0, time.UTC)

// world is one cluster. It is also the cache from which its providers read.
type world struct {
	client.Reader
	t      *testing.T
	clock  *clocktesting.FakeClock
	random *rand.Rand
	cloud  *cloudsim.Cloud
	// cluster is the value of the cluster label, if its series have one.
	cluster string
	scrapes *recording

	sets      []*machineSet
	machines  []*machine
	providers []*provider
	serial    int

	quotaFull, frozen                      bool
	companionsDown, companionsMute, silent bool
	// faultAt and fixAt are the steps at which the story's fault began and ended.
	faultAt, fixAt int
}

type machineSet struct {
	machinev1.MachineSet
	// healthCheck removes a Machine after 10 minutes without a Node, or 5 with one that is not Ready.
	healthCheck bool
	// newMachine changes the plan of each Machine that the set makes.
	newMachine func(*plan)
	rollout    metrics.Rollout
}

// newWorld returns a cluster with a leading provider and a standby.
func newWorld(t *testing.T, cluster string, scrapes *recording) *world {
	w := &world{
		t: t, clock: clocktesting.NewFakeClock(epoch), random: rand.New(rand.NewPCG(1, 2)),
		cloud: cloudsim.Start(cloudsim.Options{}), cluster: cluster, scrapes: scrapes,
	}
	t.Cleanup(w.cloud.Close)
	w.cloud.AddProject("cluster").AddToken(token)
	w.addProvider().lead()
	w.addProvider()
	w.run(time.Minute)
	return w
}

func (w *world) now() time.Time { return w.clock.Now() }

func (w *world) steps() int { return int(w.clock.Since(epoch) / step) }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

func (w *world) faultBegins() { w.faultAt = w.steps() }

func (w *world) faultEnds() { w.fixAt = w.steps() }

// run lets time pass, in which the controllers work and Prometheus scrapes.
func (w *world) run(duration time.Duration) {
	for range duration / step {
		w.clock.Step(step)
		for _, p := range w.leaders() {
			p.listServers()
		}
		for _, m := range slices.Clone(w.machines) {
			m.advance()
		}
		for _, set := range w.sets {
			w.reconcileSet(set)
		}
		w.scrape()
	}
}

// addSet returns a set whose Machines are Ready.
func (w *world) addSet(name string, replicas int32) *machineSet {
	set := &machineSet{newMachine: func(*plan) {}}
	set.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}
	set.Spec.Replicas = &replicas
	set.Spec.Template.Labels = map[string]string{machinev1.MachineClusterIDLabel: "c-noise"}
	set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(providerSpec)}
	require.Empty(w.t, machines.Spec(machines.FromTemplate(&set.MachineSet)).Errors)
	w.sets = append(w.sets, set)
	for _, p := range w.leaders() {
		p.recorder.MachineSetSeen(nil, &set.MachineSet, p.outcomes.CountFrom)
	}
	w.run(10 * time.Minute)
	require.Equal(w.t, replicas, set.Status.ReadyReplicas)
	return set
}

func (s *machineSet) scaleBy(change int32) { s.Spec.Replicas = new(*s.Spec.Replicas + change) }

// members returns the Machines that count as the set's replicas, oldest first.
func (w *world) members(set *machineSet) []*machine {
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool {
		return machines.Deleting(m.object) || !metav1.IsControlledBy(m.object, set)
	})
}

func (w *world) newest(set *machineSet) *machine {
	members := w.members(set)
	return members[len(members)-1]
}

// reconcileSet stands in for the health-check and MachineSet controllers, which are companions.
func (w *world) reconcileSet(set *machineSet) {
	if w.companionsDown {
		return
	}
	for _, m := range w.members(set) {
		if set.healthCheck && m.unhealthy() {
			m.delete()
		}
	}
	for len(w.members(set)) > int(*set.Spec.Replicas) {
		w.newest(set).delete()
	}
	for len(w.members(set)) < int(*set.Spec.Replicas) {
		w.addMachine(set, func(*machinev1.Machine) {})
	}
	set.Status.ReadyReplicas = 0
	for _, m := range w.members(set) {
		if m.ready() {
			set.Status.ReadyReplicas++
		}
	}
}

func (w *world) nextName(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, "-", w.serial)
}

func (w *world) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *machinev1.MachineList:
		list.Items = make([]machinev1.Machine, len(w.machines))
		for i, m := range w.machines {
			list.Items[i] = *m.object
		}
	case *machinev1.MachineSetList:
		for _, set := range w.sets {
			list.Items = append(list.Items, set.MachineSet)
		}
	case *corev1.NodeList:
		list.Items = make([]corev1.Node, 0, len(w.machines))
		for _, m := range w.machines {
			if m.node != nil {
				list.Items = append(list.Items, *m.node)
			}
		}
	}
	return nil
}

func (w *world) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, m := range w.machines {
		if node, isNode := into.(*corev1.Node); isNode && m.node != nil && m.node.Name == key.Name {
			*node = *m.node
			return nil
		}
	}
	return apierrors.NewNotFound(corev1.Resource("nodes"), key.Name)
}
