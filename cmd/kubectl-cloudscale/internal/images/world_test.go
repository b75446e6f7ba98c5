package images

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	day        = 24 * time.Hour
	importTime = 3 * time.Minute

	postImport  = "POST /v1/custom-images/import"
	getImport   = "GET /v1/custom-images/import/{uuid}"
	deleteImage = "DELETE /v1/custom-images/{uuid}"
)

// world has the set "app" in lpg1, which boots custom:rhcos, and no image with that slug yet.
type world struct {
	*testbed.Bed
	Manager
	progress strings.Builder
}

// hurryingClock lets each pause pass at once.
type hurryingClock struct{ *clocktesting.FakeClock }

func (c hurryingClock) After(pause time.Duration) <-chan time.Time {
	defer c.Step(pause)
	return c.FakeClock.After(pause)
}

func newWorld(t *testing.T) *world {
	w := &world{Bed: testbed.New(t)}
	w.Cloud.Configure(func(options *cloudsim.Options) { options.ImportTime = importTime })
	session, err := live.Connect(&rest.Config{Host: w.Cloud.URL()}, testbed.Namespace, console.NewProgress(&w.progress))
	require.NoError(t, err)
	session.Client, session.Projects, session.Switches = w.Client, w.Projects, w.Switches
	w.Manager = Manager{Session: session, Clock: hurryingClock{w.Bed.Clock}}
	w.addSet("app", boots("custom:rhcos"))
	return w
}

func boots(image string) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.Image = image })
}

func inZone(zone string) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.Zone = zone })
}

func withToken(secret string) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret.Name = secret })
}

// addSet gives the set the namespace and annotations of the edited Machine.
func (w *world) addSet(name string, edits ...testbed.Edit) {
	template := w.NewMachine(name, append(edits, func(machine *machinev1.Machine) { machine.Finalizers = nil })...)
	require.NoError(w.T, w.Client.Delete(w.Ctx, template))
	set := &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: template.Namespace, Name: name, Annotations: template.Annotations},
	}
	set.Spec.Template.Labels, set.Spec.Template.Spec = template.Labels, template.Spec
	require.NoError(w.T, w.Client.Create(w.Ctx, set))
}

func (w *world) ago(age time.Duration) time.Time { return w.Bed.Clock.Now().Add(-age) }

func (w *world) addImage(name, slug string, age time.Duration, zones ...string) string {
	seed := cloudsim.CustomImage{Name: name, Slug: slug, CreatedAt: w.ago(age), Zones: zones}
	return w.Project.SeedCustomImage(seed).UUID
}

func (w *world) addServer(name, image string, age time.Duration) cloudsim.Server {
	return w.Project.AddServer(cloudsim.ServerSeed{Name: name, Image: image, CreatedAt: w.ago(age)})
}

func runsOn(serverUUID string) testbed.Edit {
	return func(machine *machinev1.Machine) { machine.Spec.ProviderID = new(providerspec.ProviderID(serverUUID)) }
}

func (w *world) tripBreaker() {
	require.NoError(w.T, w.Client.Create(w.Ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: safety.ConfigMapName}}))
	err := w.Switches.PermitFailing(w.Ctx,
		safety.Loss{Namespace: testbed.Namespace, Machine: "a", Missing: []types.UID{"b", "c"}, Fleet: 3})
	require.Equal(w.T, fault.Breaker, fault.ClassOf(err))
}

// stops are the two ways to stop cloud writes.
var stops = map[fault.Class]func(*world){
	fault.Frozen:  func(w *world) { w.Freeze(true) },
	fault.Breaker: (*world).tripBreaker,
}

func (w *world) listed() map[string]Image {
	listing, err := w.List(w.Ctx)
	require.NoError(w.T, err)
	images := map[string]Image{}
	for _, project := range listing.Projects {
		for _, image := range project.Images {
			images[image.Name] = image
		}
	}
	return images
}
