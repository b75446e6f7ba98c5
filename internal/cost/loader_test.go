package cost

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

// faultyReader is an API server that answers with a fault while one is set.
type faultyReader struct {
	client.Reader
	fault error
}

func (r *faultyReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if r.fault != nil {
		return r.fault
	}
	return r.Reader.Get(ctx, key, into)
}

type rig struct {
	*testbed.Bed
	api       *faultyReader
	loader    *Loader
	configMap *corev1.ConfigMap
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t)}
	r.api = &faultyReader{Reader: r.Client}
	r.configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: ConfigMapName}}
	r.loader = NewLoader(Options{
		Cache: r.Client, Live: r.api, Namespace: testbed.Namespace, Projects: r.Projects, Events: r.Events,
		Clock: r.Clock,
	})
	return r
}

func (r *rig) load() Settings {
	r.loader.Load(r.Ctx)
	return r.loader.Settings()
}

func (r *rig) declare(key, text string) Settings {
	_, err := controllerutil.CreateOrUpdate(r.Ctx, r.Client, r.configMap, func() error {
		r.configMap.Data = map[string]string{key: text}
		return nil
	})
	require.NoError(r.T, err)
	return r.load()
}

func TestAnErrorIsReportedAgainBeforeItsEventExpiresAndSoIsTheFix(t *testing.T) {
	r := newRig(t)
	assert.Zero(t, r.load())
	assert.NotNil(t, r.declare("prices", cleanPrices).Prices)
	assert.Empty(t, r.Events.Reasons())

	assert.Nil(t, r.declare("prices", "per: day\nvcpu: 0,02\ncurrency: CHF").Prices, "old prices may be wrong")
	r.Outwait()
	r.load()
	assert.Equal(t, []string{"The key prices of ConfigMap machine-api-provider-cloudscale-cost is ignored: line 2: " +
		`vcpu: expected a price such as 1.25, with a decimal point and no currency, not "0,02"`,
	}, r.Events.Messages("InvalidCostSettings"))

	r.Clock.Step(repeatWarnings)
	r.load()
	r.declare("prices", cleanPrices)
	r.load()
	assert.Equal(t, []string{"InvalidCostSettings", "InvalidCostSettings", "CostSettingsValid"}, r.Events.Reasons())

	require.NoError(t, r.Client.Delete(r.Ctx, r.configMap))
	assert.Zero(t, r.load())
}

func TestSettingsOutlastAnOutageButNotTheRightToReadThem(t *testing.T) {
	r := newRig(t)
	r.declare("prices", cleanPrices)
	r.api.fault = apierrors.NewServiceUnavailable("etcd is away")
	assert.NotNil(t, r.load().Prices)
	r.api.fault = apierrors.NewForbidden(corev1.Resource("configmaps"), ConfigMapName, errors.New("an older Role"))
	assert.Zero(t, r.load())
	assert.Empty(t, r.Events.Reasons())
}

func TestAMisspeltFlavorIsReportedButAWithdrawnOneInUseIsNot(t *testing.T) {
	r := newRig(t)
	machine, _ := r.RunningMachine("app")
	r.Project.RemoveFlavor("flex-16-4")
	entry, _ := r.Open(machine)
	const prices = "currency: CHF\nper: day\nflavors: {flex-16-4: 1, flex-8-2: 1, flex-16-44: 1}"
	r.declare("prices", prices)
	assert.Empty(t, r.Events.Reasons(), "the flavors have not been listed")

	_, err := entry.Project.Flavors.All(r.Ctx)
	require.NoError(t, err)
	assert.NotNil(t, r.load().Prices)
	require.Equal(t, []string{"UnknownFlavorPriced"}, r.Events.Reasons())
	assert.Regexp(t, ": flex-16-44$", r.Events.Messages("UnknownFlavorPriced")[0])
}

func TestAQuotaMustNameATokenThatIsInUse(t *testing.T) {
	r := newRig(t)
	r.NewMachine("app")
	assert.NotNil(t, r.declare("quota", "servers: 5\ntokenSecret: "+testbed.TokenSecret).Quota)
	settings := r.declare("quota", "servers: 5\ntokenSecret: tokn")
	assert.Nil(t, settings.Quota)
	assert.ErrorContains(t, settings.Problems["quota"], "no Machine or MachineSet has a token in Secret tokn")
}
