package secrets_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

var selected = map[string]string{"selected": "yes"}

// rig is a Machine with a selector. It counts the lists that carry the Secrets' content.
type rig struct {
	*testbed.Bed
	store        *secrets.Store
	contentLists int
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t)}
	r.store = secrets.NewStore(r.Client, interceptor.NewClient(r.Client, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, o ...client.ListOption) error {
			if _, content := list.(*corev1.SecretList); content {
				r.contentLists++
			}
			return c.List(ctx, list, o...)
		},
	}))
	r.SetSecret("ignition", userdata.Key, "{}")
	r.NewMachine("app", testbed.Spec(func(spec *providerspec.Spec) {
		spec.UserDataSecret = &corev1.LocalObjectReference{Name: "ignition"}
		spec.UserDataSecretSelector = &metav1.LabelSelector{MatchLabels: selected}
	}))
	return r
}

func (r *rig) setSelected(name, value string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: name}}
	_, err := controllerutil.CreateOrUpdate(r.Ctx, r.Client, secret, func() error {
		secret.Labels, secret.Data = selected, map[string][]byte{"key": []byte(value)}
		return nil
	})
	require.NoError(r.T, err)
	return secret
}

func (r *rig) values() (values []string, err error) {
	machine := r.Machine("app")
	input, err := r.store.UserDataInput(r.Ctx, machine, machines.Spec(machine).Spec)
	for _, secret := range input.Selected {
		values = append(values, string(secret.Data["key"]))
	}
	return values, err
}

func (r *rig) requireValues(want ...string) {
	r.T.Helper()
	values, err := r.values()
	require.NoError(r.T, err)
	require.Equal(r.T, want, values)
}

func TestSelectedSecretsAreSharedUntilOneComesChangesOrGoes(t *testing.T) {
	r := newRig(t)
	r.setSelected("a", "1")
	r.requireValues("1")
	r.requireValues("1")
	assert.Equal(t, 1, r.contentLists)

	added := r.setSelected("b", "2")
	r.requireValues("1", "2")
	r.setSelected("a", "3")
	r.requireValues("3", "2")
	require.NoError(t, r.Client.Delete(r.Ctx, added))
	r.requireValues("3")
}

func TestASelectionAboveTheInputLimitIsReadOnceUntilItChanges(t *testing.T) {
	r := newRig(t)
	for i := range 3 {
		r.setSelected(fmt.Sprint(i), strings.Repeat("x", userdata.MaxInput/2))
	}
	for range 2 {
		_, err := r.values()
		assert.Equal(t, fault.UserData, fault.ClassOf(err))
		assert.ErrorContains(t, err, "Secret ignition: the Machine and its Secrets exceed the input limit")
	}
	assert.Equal(t, 1, r.contentLists)

	r.SetSecret("ignition", userdata.Key, "")
	r.requireValues() // An empty template reads nothing.
	r.SetSecret("ignition", userdata.Key, "{}")
	for i := range 3 {
		r.setSelected(fmt.Sprint(i), "x")
	}
	r.requireValues("x", "x", "x")
}
