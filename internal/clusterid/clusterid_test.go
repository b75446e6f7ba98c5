package clusterid_test

import (
	"context"
	"errors"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

const sister = "c-sister"

var ofSister = testbed.Label(machinev1.MachineClusterIDLabel, sister)

// rig is a cluster whose Infrastructure object has that name, or answers with that error.
type rig struct {
	*testbed.Bed
	client.Reader
	resolver *clusterid.Resolver
	name     string
	err      error
	reads    int
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t)}
	r.resolver = clusterid.NewResolver(r.Client, r, r.Clock)
	return r
}

func (r *rig) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if r.reads++; r.err != nil {
		return r.err
	}
	content := object.(*unstructured.Unstructured).Object
	return unstructured.SetNestedField(content, r.name, "status", "infrastructureName")
}

func (r *rig) own() string {
	own, err := r.resolver.Resolve(r.Ctx)
	require.NoError(r.T, err)
	return own.String()
}

func TestALabelCountsOnlyOnAMachineWhoseNodeIsHere(t *testing.T) {
	r := newRig(t)
	r.NewMachine("pending", ofSister)
	r.RunningMachine("restored", ofSister)
	require.NoError(t, r.Client.Delete(r.Ctx, r.SetNode("restored", corev1.ConditionTrue)))
	assert.Empty(t, r.own())

	r.RunningMachine("app")
	assert.Equal(t, testbed.ClusterID, r.own())
	require.NoError(t, r.Client.Delete(r.Ctx, r.SetNode("app", corev1.ConditionTrue)))
	assert.Equal(t, testbed.ClusterID, r.own(), "it outlives the last Node")
}

func TestACopiedSetThatWasScaledUpDoesNotMakeItsIDOurs(t *testing.T) {
	r := newRig(t)
	r.RunningMachine("worker")
	r.Clock.Step(time.Hour)
	r.RunningMachine("copied-a", ofSister)
	r.RunningMachine("copied-b", ofSister)
	assert.Equal(t, testbed.ClusterID, r.own())
}

func TestTheInfrastructureObjectOutranksAnOlderMachine(t *testing.T) {
	r := newRig(t)
	r.name = testbed.ClusterID
	r.RunningMachine("copied", ofSister)
	r.Clock.Step(time.Hour)
	r.RunningMachine("worker")
	assert.Equal(t, testbed.ClusterID, r.own())
}

func TestTheInfrastructureNameCountsBesideTheMachinesID(t *testing.T) {
	r := newRig(t)
	r.name = "heron-x7k2p"
	assert.Equal(t, "heron-x7k2p", r.own())
	r.RunningMachine("app")
	r.Clock.Step(time.Hour)
	assert.Equal(t, "c-testbed or heron-x7k2p", r.own())
	assert.Equal(t, 1, r.reads)
}

func TestAnInfrastructureObjectThatIsAbsentOrForbiddenIsDoneWithoutAndSeldomAskedFor(t *testing.T) {
	t.Parallel()
	for what, err := range map[string]error{
		"forbidden": apierrors.NewForbidden(schema.GroupResource{}, "cluster", errors.New("no")),
		"absent":    apierrors.NewNotFound(schema.GroupResource{}, "cluster"),
		"no kind":   &meta.NoKindMatchError{},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t)
			r.err = err
			r.RunningMachine("app")
			assert.Equal(t, testbed.ClusterID, r.own())
			r.name, r.err = "heron-x7k2p", nil
			assert.Equal(t, testbed.ClusterID, r.own())
			r.Clock.Step(time.Hour)
			assert.Contains(t, r.own(), "heron-x7k2p")
		})
	}
}

func TestAnOutageIsNotTakenForAnAbsentInfrastructureObject(t *testing.T) {
	r := newRig(t)
	r.err = apierrors.NewServiceUnavailable("later")
	_, err := r.resolver.Resolve(r.Ctx)
	require.Error(t, err)
	r.name, r.err = "heron-x7k2p", nil
	assert.Equal(t, "heron-x7k2p", r.own())
}
