package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// admissionIssueCertificate stands in for the service CA, and returns the bundle that verifies the certificate.
func admissionIssueCertificate(t *testing.T, dirs ...string) []byte {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	for _, dir := range dirs {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	}
	return certificate
}

// admissionRoute stands in for the Service, and for the injection of the CA bundle.
func admissionRoute(configuration *admissionv1.ValidatingWebhookConfiguration, address string, bundle []byte) {
	for i := range configuration.Webhooks {
		target := &configuration.Webhooks[i].ClientConfig
		*target = admissionv1.WebhookClientConfig{URL: ptr.To("https://" + address + *target.Service.Path), CABundle: bundle}
	}
}

// admissionEnable gives the scenario's namespace the shipped webhook. It fails closed here, so that a write
// which passes was really judged.
func admissionEnable(t *testing.T, s *scenario.Scenario, edit func(*admissionv1.ValidatingWebhook)) {
	t.Helper()
	address, err := s.Cluster.FreeAddress()
	require.NoError(t, err)
	objects, err := cluster.ReadManifests("config", "default", "webhook.yaml")
	require.NoError(t, err)
	configuration := installFind[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration", cluster.ProviderName)
	configuration.Name = s.Namespace
	dir := t.TempDir()
	admissionRoute(configuration, address, admissionIssueCertificate(t, dir))
	for i := range configuration.Webhooks {
		webhook := &configuration.Webhooks[i]
		webhook.NamespaceSelector.MatchLabels[corev1.LabelMetadataName] = s.Namespace
		webhook.FailurePolicy, webhook.TimeoutSeconds = ptr.To(admissionv1.Fail), ptr.To[int32](30)
		edit(webhook)
	}
	s.StartProvider("-webhook-bind-address="+address, "-webhook-cert-dir="+dir)
	s.Create(configuration)
	t.Cleanup(func() { require.NoError(t, s.Client.Delete(s.Ctx, configuration)) })
	admissionWaitRefusal(s, admissionSet(s, "probe", admissionWrongSpec))
}

const (
	admissionGoodSpec  = `{"flavor": "flex-16-4", "image": "custom:heron-coreos", "zone": "lpg1", "tokenSecret": {"name": "heron-cloud-token"}}`
	admissionWrongSpec = `{"flavor": "flex-16-4", "image": "custom:heron-coreos", "rootVolumeSizeGB": "100Gi", "tokenSecret": {"name": "heron-cloud-token"}}`
)

func admissionMachine(s *scenario.Scenario, name, spec string) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: s.Meta(s.Name(name))}
	machine.Labels = map[string]string{scenario.ClusterLabel: scenario.ClusterID}
	if spec != "" {
		machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: json.RawMessage(spec)}
	}
	return machine
}

func admissionSet(s *scenario.Scenario, name, spec string) *machinev1.MachineSet {
	set := &machinev1.MachineSet{ObjectMeta: s.Meta(name)}
	set.Spec.Replicas = ptr.To[int32](0)
	set.Spec.Template.Labels = map[string]string{scenario.ClusterLabel: scenario.ClusterID, scenario.MachineSetLabel: name}
	set.Spec.Selector.MatchLabels, set.Spec.Template.Spec = set.Spec.Template.Labels, admissionMachine(s, name, spec).Spec
	return set
}

// admissionWaitRefusal tries until the create is refused, as a provider that is slow to answer lets it pass.
func admissionWaitRefusal(s *scenario.Scenario, object client.Object) string {
	s.T.Helper()
	var err error
	s.Eventually("the refusal of "+object.GetName(), func() error {
		if err = s.Client.Create(s.Ctx, object.DeepCopyObject().(client.Object), client.DryRunAll); !apierrors.IsInvalid(err) {
			return fmt.Errorf("the answer is: %w", err)
		}
		return nil
	})
	return err.Error()
}

type admissionWarnings struct{ strings.Builder }

func (w *admissionWarnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.WriteString(text + "\n")
}

// admissionAccept requires that the create would pass, and returns its warnings.
func admissionAccept(s *scenario.Scenario, object client.Object) string {
	s.T.Helper()
	warnings, config := &admissionWarnings{}, rest.CopyConfig(s.Cluster.Config)
	config.WarningHandlerWithContext = warnings
	listening, err := client.New(config, client.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	require.NoError(s.T, err)
	require.NoError(s.T, listening.Create(s.Ctx, object, client.DryRunAll))
	return warnings.String()
}

func TestAdmissionRefusesAWrongSpecAndNamesTheField(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	admissionEnable(t, s, func(*admissionv1.ValidatingWebhook) {})

	assert.Contains(t, admissionWaitRefusal(s, admissionSet(s, "app", admissionWrongSpec)), "spec.template.spec.providerSpec.value.rootVolumeSizeGB: ")
	for spec, want := range map[string]string{
		admissionWrongSpec: "spec.providerSpec.value.rootVolumeSizeGB: ",
		"":                 "spec.providerSpec.value: Invalid value: has no value",
		`{"flavor": "f"}`:  "spec.providerSpec.value.image: ",
		`{"flavor": "f", "image": "i", "interfacs": [{"type": "Private"}]}`: `did you mean "interfaces"?`,
	} {
		assert.Contains(t, admissionWaitRefusal(s, admissionMachine(s, "app", spec)), want)
	}

	assert.Empty(t, admissionAccept(s, admissionSet(s, "app", admissionGoodSpec)))
	assert.Contains(t, admissionAccept(s, admissionSet(s, "master", admissionGoodSpec)), "control plane")
	assert.Contains(t, admissionAccept(s, admissionMachine(s, "app", `{"flavor": "f", "image": "i", "ticket": 7}`)), "spec.providerSpec.value.ticket: ")
	for _, example := range []string{"as-saved-machine", "adopted-worker-machine", "adopted-control-plane-machine", "gpu-machineset-zero"} {
		s.Apply(example + ".yaml")
	}

	wrong := client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"providerSpec": {"value": {"flavor": null}}}}`))
	assert.ErrorContains(t, s.Client.Patch(s.Ctx, s.Machine(s.NewMachine("edited")), wrong), "spec.providerSpec.value.flavor: ")
	wrong = client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"template": {"spec": {"providerSpec": {"value": {"flavor": null}}}}}}`))
	assert.ErrorContains(t, s.Client.Patch(s.Ctx, &machinev1.MachineSet{ObjectMeta: s.Meta("gpu")}, wrong), "spec.template.spec.providerSpec.value.flavor: ")
}

func TestAdmissionNeverBlocksWhatMustGoOn(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	wrong := scenario.Set("rootVolumeSizeGB", "100Gi")
	s.NewMachineSet("legacy", 0, wrong, scenario.PreTerminateHooks("hold"))
	// Without its match conditions, as on a cluster too old for them, the webhook itself has to decide.
	admissionEnable(t, s, func(webhook *admissionv1.ValidatingWebhook) { webhook.MatchConditions = nil })

	s.Scale("legacy", 1)
	made := s.WaitMachines("legacy", 1, scenario.Failed)[0]
	s.EditMachine(made, scenario.NodeLabel("example.net/unrelated", "edit"))
	s.EditMachineSet("legacy", scenario.NodeLabel("example.net/unrelated", "edit"))
	s.Scale("legacy", 0)
	s.WaitPhase(made, scenario.Deleting)
	s.EditMachine(made, scenario.Unset("image"), scenario.PreTerminateHooks())
	s.WaitGone(made)

	const accepted = "may adopt an existing server"
	s.SeedServer("tagged", cloudsim.ServerSeed{})
	s.WaitPhase(s.NewMachine("tagged", wrong), scenario.Provisioned)
	restored := admissionMachine(s, "restored", admissionWrongSpec)
	restored.Spec.ProviderID = ptr.To("cloudscale://" + preflightUnknownUUID)
	assert.Contains(t, admissionAccept(s, restored), accepted)
	node := &corev1.Node{ObjectMeta: s.Meta(s.Name("joined"))}
	s.Create(node)
	assert.Contains(t, admissionAccept(s, admissionMachine(s, "joined", "")), accepted)
	require.NoError(t, s.Client.Delete(s.Ctx, node))

	admissionWaitRefusal(s, admissionMachine(s, "unknown", admissionWrongSpec))
	s.Cloud.Inject(cloudsim.Unavailable())
	assert.Contains(t, admissionAccept(s, admissionMachine(s, "unknown", admissionWrongSpec)), accepted)
}

func TestAdmissionIsNotAskedAboutTheControllersWrites(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	s.NewMachineSet("app", 0)
	admissionEnable(t, s, func(*admissionv1.ValidatingWebhook) {})

	// Failing closed, and with nothing listening, it would stop any write that it was asked about.
	s.RestartProvider()
	require.ErrorContains(t, s.Client.Create(s.Ctx, admissionMachine(s, "by-hand", admissionGoodSpec)), "failed calling webhook")
	s.Scale("app", 1)
	s.WaitMachines("app", 1, scenario.Provisioned)
	capacityWait(s, "app", capacityNode{Cores: 4, MemoryBytes: 16 * capacityGiB, DiskBytes: 100 * capacityGiB})
	s.Scale("app", 0)
	s.WaitRunning("app", 0)
}
