package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// swapInstallAPPUiO adds the Deployments and Leases of a cluster on which APPUiO's provider works.
func swapInstallAPPUiO(p *plugin) *appsv1.Deployment {
	deployment := providerOfAPPUiO(p.s)
	p.s.Create(deployment)
	companionsPublish(p.s, map[string]string{"images.json": companionsImageList("")})
	companionsApplyAsAPPUiO(p.s)
	companionsSetAvailable(p.s, 1)
	p.holdLease(leaseName, time.Now())
	for _, controller := range []string{"machineset", "nodelink", "healthcheck"} {
		p.holdLease("cluster-api-provider-"+controller+"-leader", time.Now())
	}
	return deployment
}

// swapByTheGuide runs the migration guide's commands as they stand, and plays the Deployment's controller.
func swapByTheGuide(p *plugin) *appsv1.Deployment {
	const guide, image = "start/migrating.md", "registry.example.com/provider:v0.1.0"
	s, deployment := p.s, swapInstallAPPUiO(p)
	s.SeedServer("old", cloudsim.ServerSeed{})
	swapWriteAsAPPUiO(s, s.NewMachine("old"))
	require.Contains(p, s.RunDocumented(guide, "swap-check"), "\nGO: ")

	s.RunDocumented(guide, "set image")
	s.Get(deployment.Name, deployment)
	for _, container := range deployment.Spec.Template.Spec.Containers[:2] {
		require.Equal(p, image, container.Image)
	}
	s.Kubectl("delete", "lease", leaseName)
	s.StartProvider()
	s.WaitCondition(s.Name("old"), "ServerRunning", corev1.ConditionTrue, "")
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
	}
	require.NoError(p, s.Client.Status().Update(s.Ctx, deployment))
	s.RunDocumented(guide, "rollout status")
	s.RunDocumented(guide, "apply -k config/monitoring/overlays/appuio")
	require.Empty(p, s.CloudWrites())
	return deployment
}

func TestSwapCheckSaysGoOnlyIfNothingInTheCloudWouldChange(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	// The plugin may read, and nothing else.
	s.Kubectl("create", "serviceaccount", "reader")
	s.Kubectl("create", "clusterrole", s.Name("reader"), "--verb=get,list", "--resource=*.*")
	s.Kubectl("create", "clusterrolebinding", s.Name("reader"), "--clusterrole="+s.Name("reader"),
		"--serviceaccount="+s.Namespace+":reader")
	reader, err := s.Cluster.ServiceAccountConfig(s.Ctx, s.Namespace, "reader")
	require.NoError(t, err)
	p = p.as(reader)
	check := func(code int, want map[string]string) {
		t.Helper()
		want["warning provider Deployment"] = "Commodore manages it"
		p.requireChecksOf("swap-check", code, want)
	}
	worker := []scenario.Edit{scenario.Label(scenario.MachineSetLabel, "worker"),
		scenario.Set("tags", scenario.Object{"a": "b"})}
	for _, name := range []string{"a", "b", "c"} {
		s.SeedServer(name, cloudsim.ServerSeed{Tags: map[string]string{"a": "b"}})
		swapWriteAsAPPUiO(s, s.NewMachine(name, worker...))
	}
	s.NewMachineSetOf("worker", worker...)
	assert.Contains(t, p.run(1, "swap-check").stdout, "so there is nothing to swap")

	deployment := swapInstallAPPUiO(p)
	text := p.run(0, "swap-check").stdout
	t.Log(text)
	assert.Contains(t, text, "would take over 3 Machines and write nothing to the cloud")
	assert.Contains(t, text, "\nGO: ")

	restore := s.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError})
	assert.Contains(t, p.run(2, "swap-check").stdout, "NO-GO: some checks could not be made")
	restore()

	a, b, c := s.Name("a"), s.Name("b"), s.Name("c")
	s.Project.SetServerTags(s.Server(a).UUID, scenario.IdentityTags(a))
	s.Project.DeleteServer(s.Server(b).UUID)
	s.Project.SetServerTags(s.Server(c).UUID, scenario.IdentityTags("another"))
	fresh := s.NewMachine("fresh")
	s.NewMachineSet("routers", 0, poolsServe(preflightUnknownUUID))
	sick := s.NewMachine("sick")
	s.SeedServer("sick", cloudsim.ServerSeed{})
	swapWriteAsAPPUiO(s, sick)
	scenario.Update(s, sick, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, "host.metal3.io/external-remediation", "")
	})
	rolloutSet(s, "worker", "", "enabled")
	scenario.Update(s, deployment.Name, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Args = nil })
	check(1, map[string]string{
		"failed machine " + a:                            "the provider would",
		"failed machine " + b:                            "is not in the token's project",
		"failed machine " + c:                            "not provably",
		"failed machine " + fresh:                        "no server yet",
		"failed machine " + sick:                         "asked for its repair",
		"failed machineset routers":                      "the project has no pool",
		"failed machineset worker":                       "rolling replacement",
		"failed provider Deployment":                     "takes no Lease",
		"warning project Secret " + scenario.TokenSecret: "only 3 of its 4",
	})

	s.Cloud.RevokeToken(s.Token)
	text = p.run(1, "swap-check").stdout
	assert.Regexp(t, `FAILED +token`, text)
	assert.True(t, strings.HasSuffix(text, "NO-GO: fix what failed, and run this again.\n"), text)
	assert.Empty(t, s.CloudWrites())
	for _, machine := range s.Machines("") {
		assert.Equal(t, machinev1.Condition{}, scenario.Condition(&machine, "CloudReconciled"))
	}
}
