// Package testbed is the world of the tests beside the code, which take milliseconds each. The cloud is the
// simulator behind the real client, and the clock is stepped. The API server is controller-runtime's
// in-memory one, which keeps resource versions, finalizers and the status subresource.
package testbed

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/uuid"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// What every bed has.
const (
	Namespace   = "openshift-machine-api"
	ClusterID   = "c-testbed"
	TokenSecret = "token"
	// Token opens Project, and ForeignToken a project with nothing in it.
	Token, ForeignToken = "token-of-our-project", "token-of-another-project"
)

// Bed is one test's cluster and cloud, with the parts of the provider that all controllers share.
type Bed struct {
	T     *testing.T
	Ctx   context.Context
	Clock *clocktesting.FakeClock

	Client  client.WithWatch
	Events  *Events
	Cloud   *cloudsim.Cloud
	Project *cloudsim.Project

	Secrets  *secrets.Store
	Projects *projects.Registry
	Guard    *controlplane.Guard
	Switches *safety.Switches
}

// The kinds that tell of an upgrade.
var (
	ClusterVersion    = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "ClusterVersion"}
	MachineConfigPool = schema.GroupVersionKind{
		Group: "machineconfiguration.openshift.io", Version: "v1", Kind: "MachineConfigPool",
	}
)

var scheme = sync.OnceValue(func() *runtime.Scheme {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	known := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(known), machinev1.Install(known)); err != nil {
		panic(err)
	}
	// The in-memory client would register these at first use, which races between tests.
	for _, kind := range []schema.GroupVersionKind{ClusterVersion, MachineConfigPool} {
		known.AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		known.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &unstructured.UnstructuredList{})
	}
	return known
})

// New returns a bed whose cloud does everything at once. The test runs in parallel with others.
func New(t *testing.T) *Bed {
	t.Parallel()
	b := &Bed{T: t, Ctx: t.Context(), Clock: clocktesting.NewFakeClock(time.Now()), Events: &Events{}}
	tracker := clienttesting.NewObjectTracker(scheme(), serializer.NewCodecFactory(scheme()).UniversalDecoder())
	b.Client = fake.NewClientBuilder().WithScheme(scheme()).WithObjectTracker(tracker).
		WithStatusSubresource(&machinev1.Machine{}, &machinev1.MachineSet{}, &machinev1.MachineHealthCheck{}).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string {
			return []string{pod.(*corev1.Pod).Spec.NodeName}
		}).
		WithInterceptorFuncs(interceptor.Funcs{SubResourcePatch: patchUnlessEmpty}).Build()
	b.Cloud = cloudsim.Start(cloudsim.Options{Clock: b.Clock})
	t.Cleanup(b.Cloud.Close)
	b.Project = b.Cloud.AddProject("ours")
	b.Project.SeedExample(0)
	b.Project.AddToken(Token)
	b.Cloud.AddProject("foreign").AddToken(ForeignToken)
	b.SetToken(Token)
	b.Restart()
	return b
}

// patchUnlessEmpty keeps the resource version for a patch that changes nothing, as a real API server does.
func patchUnlessEmpty(
	ctx context.Context, c client.Client, subResource string, object client.Object, patch client.Patch,
	options ...client.SubResourcePatchOption,
) error {
	if data, err := patch.Data(object); err == nil && string(data) == "{}" {
		return c.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	return c.SubResource(subResource).Patch(ctx, object, patch, options...)
}

// Restart replaces the provider's parts with ones that know nothing.
func (b *Bed) Restart() {
	b.Secrets = secrets.NewStore(b.Client, b.Client)
	b.Guard = controlplane.NewGuard(b.Client, b.Client)
	b.Switches = safety.New(b.Client, b.Client, b.Clock)
	b.Projects = projects.NewRegistry(b.Secrets, "", cloud.Options{
		URL: b.Cloud.URL(), Clock: b.Clock, ListSpacing: time.Nanosecond, CallsPerSecond: 1e9,
		AllowWrite: func(ctx context.Context, _ cloud.Write) error { return b.Switches.Frozen(ctx) },
	})
}

// Outwait steps the clock past every backoff, and past the age of the server list.
func (b *Bed) Outwait() { b.Clock.Step(timing.DefaultRetry + time.Second) }

// SetSecret creates or replaces a Secret with one key.
func (b *Bed) SetSecret(name, key, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}}
	_, err := controllerutil.CreateOrUpdate(b.Ctx, b.Client, secret, func() error {
		secret.Data = map[string][]byte{key: []byte(value)}
		return nil
	})
	require.NoError(b.T, err)
}

// SetToken puts the token into the Secret that Machines name.
func (b *Bed) SetToken(token string) { b.SetSecret(TokenSecret, projects.TokenKey, token) }

// Freeze stops or resumes cloud writes.
func (b *Bed) Freeze(frozen bool) {
	state := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: safety.ConfigMapName}}
	_, err := controllerutil.CreateOrUpdate(b.Ctx, b.Client, state, func() error {
		metav1.SetMetaDataAnnotation(&state.ObjectMeta, safety.FreezeAnnotation, strconv.FormatBool(frozen))
		return nil
	})
	require.NoError(b.T, err)
}

func newUID() types.UID { return types.UID(uuid.NewString()) }
