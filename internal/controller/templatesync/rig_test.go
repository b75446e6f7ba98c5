package templatesync_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller/templatesync"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	app    = "app"
	settle = timing.DefaultRetry
)

var errKilled = errors.New("the provider has been killed")

func TestMain(m *testing.M) {
	if err := policyv1.AddToScheme(new(testbed.SteppedManager).GetScheme()); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// rig has the MachineSet "app", which has opted in, with the running Machines app-1, app-2 and so on.
type rig struct {
	*testbed.Bed
	controller *templatesync.Controller
	names      []string
	servers    map[string]cloudsim.Server
	dryRun     bool
	// registry, if set, replaces the bed's at each restart.
	registry func() *projects.Registry

	// writes counts the controller's. The one with the number killAt is stored, and is its last.
	writes, killAt int
	// beforeWrite may refuse a write, and afterWrite sees each that was stored.
	beforeWrite func(client.Object) error
	afterWrite  func()
}

func newRig(t *testing.T, size int, edits ...testbed.Edit) *rig {
	r := &rig{Bed: testbed.New(t), servers: map[string]cloudsim.Server{}}
	r.newSet(app, size, edits...)
	r.restart()
	return r
}

func (r *rig) newSet(name string, size int, edits ...testbed.Edit) {
	model := r.NewMachine("model", append(edits, testbed.Label(machines.SetLabel, name))...)
	r.Edit("model", func(m *machinev1.Machine) { m.Finalizers = nil })
	require.NoError(r.T, r.Client.Delete(r.Ctx, model))
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: testbed.Namespace, Name: name, UID: types.UID(name),
		Annotations: map[string]string{syncplan.ModeAnnotation: "enabled"},
	}}
	set.Spec.Replicas, set.Spec.Selector.MatchLabels = new(int32(0)), map[string]string{machines.SetLabel: name}
	set.Spec.Template.Labels, set.Spec.Template.Annotations = model.Labels, model.Annotations
	set.Spec.Template.Spec = model.Spec
	require.NoError(r.T, r.Client.Create(r.Ctx, set))
	for range size {
		r.scaleUp(name)
	}
}

// scaleUp makes a Machine from today's template.
func (r *rig) scaleUp(setName string) string {
	set, name := r.set(setName), fmt.Sprintf("%s-%d", setName, len(r.names)+1)
	*set.Spec.Replicas++
	require.NoError(r.T, r.Client.Update(r.Ctx, set))
	_, r.servers[name] = r.RunningMachine(name, func(m *machinev1.Machine) {
		made := machines.FromTemplate(set)
		m.Labels, m.Annotations, m.OwnerReferences, m.Spec = made.Labels, made.Annotations, made.OwnerReferences,
			made.Spec
	})
	r.names = append(r.names, name)
	r.link(r.Machine(name))
	return name
}

func (r *rig) restart() {
	r.Restart()
	if r.registry != nil {
		r.Projects = r.registry()
	}
	r.killAt = 0
	r.controller = templatesync.NewController(templatesync.Options{
		Client: r.cache(), Live: r.Client, Events: r.Events, Clock: r.Clock, Projects: r.Projects, Guard: r.Guard,
		Switches: r.Switches, Metrics: metrics.NewRecorder(prometheus.NewRegistry(), nil),
		Durations: timing.Of(timing.Intervals{}), DryRun: r.dryRun,
	})
}

// cache lists Nodes as slim as the provider's cache does, and counts writes.
func (r *rig) cache() client.Client {
	return interceptor.NewClient(r.Client, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, o ...client.ListOption) error {
			err := c.List(ctx, list, o...)
			if nodes, ok := list.(*corev1.NodeList); ok {
				for i, whole := range nodes.Items {
					nodes.Items[i].Labels, nodes.Items[i].Annotations = nil, nil
					replacement.SlimNode(&whole, &nodes.Items[i])
				}
			}
			return err
		},
		Patch: func(
			ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption,
		) error {
			return r.write(o, func() error { return c.Patch(ctx, o, p) })
		},
		SubResourcePatch: func(
			ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch,
			_ ...client.SubResourcePatchOption,
		) error {
			return r.write(o, func() error { return c.Status().Patch(ctx, o, p) })
		},
	})
}

func (r *rig) killed() bool { return r.killAt > 0 && r.writes >= r.killAt }

func (r *rig) write(object client.Object, send func() error) error {
	if r.killed() {
		return errKilled
	}
	if r.beforeWrite != nil {
		if err := r.beforeWrite(object); err != nil {
			return err
		}
	}
	if err := send(); err != nil {
		return err
	}
	if r.writes++; r.afterWrite != nil {
		r.afterWrite()
	}
	if r.killed() {
		return errKilled
	}
	return nil
}

// reconcile returns the reason of the set's condition afterwards.
func (r *rig) reconcile() string { return r.reconcileSet(app) }

func (r *rig) reconcileSet(name string) string {
	// The provider keeps the server lists current.
	require.NoError(r.T, r.Projects.Sync(r.Ctx, r.Client))
	for _, entry := range r.Projects.Entries() {
		_, _ = entry.Project.Servers.Current(r.Ctx)
	}
	_, err := r.controller.Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
	if r.killed() {
		r.restart()
	} else {
		require.NoError(r.T, err)
	}
	return r.condition(name).Reason
}

// run lets that many settle times pass, with upstream's nodelink controller at work.
func (r *rig) run(rounds int) (reason string) {
	for range rounds {
		r.reconcile()
		for _, name := range r.names {
			r.link(r.Machine(name))
		}
		reason = r.reconcile()
		r.Clock.Step(settle)
	}
	return reason
}

func (r *rig) requireInSync() {
	r.T.Helper()
	for range 4 * (len(r.names) + 1) {
		if r.run(1) == "InSync" && r.reconcile() == "InSync" {
			return
		}
	}
	require.Fail(r.T, "the set is not in sync", r.message())
}

// link is what upstream's nodelink controller does with its copy of a Machine, which may be stale.
func (r *rig) link(machine *machinev1.Machine) {
	r.editNode(machine.Name, func(node *corev1.Node) {
		node.Labels = labels.Merge(node.Labels, machine.Spec.Labels)
		node.Annotations = labels.Merge(node.Annotations, machine.Spec.Annotations)
		for _, taint := range machine.Spec.Taints {
			if !slices.ContainsFunc(node.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) }) {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		}
	})
}

func (r *rig) set(name string) *machinev1.MachineSet {
	set := &machinev1.MachineSet{}
	require.NoError(r.T, r.Client.Get(r.Ctx, testbed.Key(name), set))
	return set
}

func (r *rig) condition(set string) machinev1.Condition {
	if condition := conditions.Get(r.set(set), syncplan.ConditionType); condition != nil {
		return *condition
	}
	return machinev1.Condition{}
}

func (r *rig) message() string { return r.condition(app).Message }

func (r *rig) annotateSet(key, value string) {
	set := r.set(app)
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value)
	require.NoError(r.T, r.Client.Update(r.Ctx, set))
}

func (r *rig) editTemplate(edits ...testbed.Edit) { r.editTemplateOf(app, edits...) }

func (r *rig) editTemplateOf(name string, edits ...testbed.Edit) {
	set := r.set(name)
	template := machines.FromTemplate(set)
	for _, edit := range edits {
		edit(template)
	}
	set.Spec.Template.Labels, set.Spec.Template.Annotations = template.Labels, template.Annotations
	set.Spec.Template.Spec = template.Spec
	require.NoError(r.T, r.Client.Update(r.Ctx, set))
}

func (r *rig) node(name string) *corev1.Node {
	node := &corev1.Node{}
	require.NoError(r.T, r.Client.Get(r.Ctx, client.ObjectKey{Name: name}, node))
	return node
}

func (r *rig) editNode(name string, edit func(*corev1.Node)) {
	before := r.node(name)
	node := before.DeepCopy()
	if edit(node); !equality.Semantic.DeepEqual(before, node) {
		require.NoError(r.T, r.Client.Update(r.Ctx, node))
	}
}

func (r *rig) spec(name string) providerspec.Spec { return machines.Spec(r.Machine(name)).Spec }

func (r *rig) pending(name string) string {
	return syncplan.Pending(r.set(app), r.Machine(name), r.node(name))
}

// versions stands for the state of all Machines and Nodes.
func (r *rig) versions() (versions []string) {
	for _, name := range r.names {
		versions = append(versions, r.Machine(name).ResourceVersion, r.node(name).ResourceVersion)
	}
	return versions
}

// tainted names the Machines that have the taint.
func (r *rig) tainted(taint corev1.Taint) []string {
	return slices.DeleteFunc(slices.Clone(r.names), func(name string) bool {
		return !slices.Contains(r.Machine(name).Spec.Taints, taint)
	})
}

func (r *rig) wait(duration time.Duration) string {
	r.Clock.Step(duration)
	return r.reconcile()
}

func nodeLabels(values map[string]string) testbed.Edit {
	return func(m *machinev1.Machine) { m.Spec.Labels = maps.Clone(values) }
}

func taints(all ...corev1.Taint) testbed.Edit {
	return func(m *machinev1.Machine) { m.Spec.Taints = all }
}

func preDrain(name string) testbed.Edit {
	return func(m *machinev1.Machine) {
		hooks := &m.Spec.LifecycleHooks
		hooks.PreDrain = append(hooks.PreDrain, machinev1.LifecycleHook{Name: name, Owner: "someone"})
	}
}

func tokenSecret(name string) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret = &corev1.LocalObjectReference{Name: name} })
}
