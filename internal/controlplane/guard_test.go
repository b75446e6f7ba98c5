package controlplane_test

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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const master = "node-role.kubernetes.io/master"

func TestAnyOneSignMarksTheControlPlane(t *testing.T) {
	t.Parallel()
	server := &cloud.Server{UUID: "0b7e6f1c-52a4-4c0e-9d3a-6f1e2d3c4b5a", Name: "host.example.net"}
	label := func(key, value string) func(*testbed.Bed) {
		return func(b *testbed.Bed) { b.Edit("app", testbed.Label(key, value)) }
	}
	node := func(name, role string) func(*testbed.Bed) {
		return func(b *testbed.Bed) { b.SetNode(name, corev1.ConditionFalse, role) }
	}
	for name, mark := range map[string]func(*testbed.Bed){
		"the role label":              label(machines.RoleLabel, "master"),
		"the type label":              label(machines.TypeLabel, "control-plane"),
		"the set label":               label(machines.SetLabel, "master"),
		"a Node of its name":          node("app", master),
		"a Node of its server's name": node("host", "node-role.kubernetes.io/control-plane"),
		"a label for its Node": func(b *testbed.Bed) {
			b.Edit("app", func(machine *machinev1.Machine) { machine.Spec.Labels = map[string]string{master: ""} })
		},
		"an earlier verdict": func(b *testbed.Bed) {
			b.EditStatus("app", func(stored *providerspec.Status) { stored.ControlPlane = "it was" })
		},
		"a Node with its server's providerID": func(b *testbed.Bed) {
			other := b.SetNode("other", corev1.ConditionTrue, master)
			other.Spec.ProviderID = providerspec.ProviderID(server.UUID)
			require.NoError(b.T, b.Client.Update(b.Ctx, other))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := testbed.New(t)
			b.SetNode("etcd-0", corev1.ConditionTrue, master)
			sign, err := b.Guard.Confirm(b.Ctx, time.Now(), b.NewMachine("app"), server)
			require.NoError(t, err)
			require.Empty(t, sign, "a worker beside the control plane")

			mark(b)
			sign, err = b.Guard.Confirm(b.Ctx, time.Now(), b.Machine("app"), server)
			require.NoError(t, err)
			assert.NotEmpty(t, sign)
		})
	}
}

func TestConfirmSeesANodeThatTheCacheLacks(t *testing.T) {
	b := testbed.New(t)
	machine := b.NewMachine("app")
	b.SetNode("app", corev1.ConditionTrue, master)
	guard := controlplane.NewGuard(fake.NewClientBuilder().WithScheme(b.Client.Scheme()).Build(), b.Client)

	cached, cachedErr := guard.Sign(b.Ctx, machine, nil)
	confirmed, err := guard.Confirm(b.Ctx, time.Now(), machine, nil)
	require.NoError(t, errors.Join(cachedErr, err))
	assert.Empty(t, cached)
	assert.Equal(t, "Node app has the label "+master, confirmed)
}

func TestConfirmFailsWhileNodesCannotBeRead(t *testing.T) {
	b := testbed.New(t)
	down := interceptor.NewClient(b.Client, interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return apierrors.NewServiceUnavailable("restarting")
		},
	})
	_, err := controlplane.NewGuard(b.Client, down).Confirm(b.Ctx, time.Now(), b.NewMachine("app"), nil)
	assert.ErrorContains(t, err, "nothing is changed")
}
