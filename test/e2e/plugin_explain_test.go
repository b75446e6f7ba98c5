package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// waitExplained waits until explain names that step and cause.
func (p *plugin) waitExplained(machine, step, cause string) (explained explainJSON) {
	p.Helper()
	p.s.Eventually(fmt.Sprintf("%s to be explained by %s", machine, step), func() error {
		explained = pluginJSON[explainJSON](p, 0, "explain", machine)
		if d := explained.Diagnosis; d == nil || d.Step != step || !strings.Contains(d.Cause, cause) {
			return fmt.Errorf("explain says %+v", d)
		}
		return nil
	})
	require.NotEmpty(p, explained.Diagnosis.Next)
	return explained
}

// paste runs a suggested command in a shell, as a person would.
func (p *plugin) paste(line string) {
	p.Helper()
	kubectl, err := cluster.Tool("kubectl")
	require.NoError(p, err)
	shell, err := exec.LookPath("sh")
	require.NoError(p, err)
	p.expect(0, p.execute(p.command(shell, "-c", `oc() { "$0" "$@"; }; `+line, kubectl)))
}

func (p *plugin) requestClientCertificate(node string) string {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(p, err)
	der, err := x509.CreateCertificateRequest(nil, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}}, key)
	require.NoError(p, err)
	p.s.Create(&certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "csr-" + node},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	})
	return "csr-" + node
}

func TestPluginExplainsEachStepOfAStart(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithProviderStopped())
	p := pluginOf(t, s)
	s.Project.SetQuota(0, cloudsim.QuotaDetail)
	name := s.NewMachine("app")
	p.waitExplained(name, "provider", "has not looked at the Machine")

	s.StartProvider()
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Quota")
	s.WaitEvent(name, "QuotaExceeded")
	text := p.run(1, "explain", "machine.machine.openshift.io/"+name, "--exit-code").stdout
	require.Regexp(t, `Stuck at cloud \(quota\) for \w+: .*Server quota exceeded`, text)
	require.Contains(t, text, "Next: Ask cloudscale.ch to raise the project's quota")
	require.Contains(t, text, "QuotaExceeded")

	s.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	s.WaitCondition(name, "ServerRunning", corev1.ConditionTrue, "")
	var timeline []string
	for _, stretch := range p.waitExplained(name, "boot", "no kubelet has asked for a certificate").Timeline {
		timeline = append(timeline, stretch.Step+" "+stretch.State)
	}
	require.Equal(t, []string{"waiting_to_create done", "create_call done", "server_start done", "node_join open"}, timeline)

	request := p.requestClientCertificate(name)
	p.waitExplained(name, "certificate", request+" for a client certificate is not approved")
	s.Kubectl("certificate", "approve", request)
	p.waitExplained(name, "kubelet", "has registered no Node")

	s.Kubelets.RunOn(nil)
	s.WaitPhase(name, scenario.Running)
	require.Contains(t, p.run(0, "explain", name, "--exit-code").stdout, "Nothing is stuck.\n")

	s.Kubelets.RunOn(cluster.NoServer)
	scenario.WaitFor(s, name, "to go silent", func(node *corev1.Node) bool { return !cluster.NodeReady(node) })
	require.True(t, p.waitExplained(name, "kubelet", "Kubelet stopped posting").Diagnosis.Stuck)
	s.Project.SetStatus(s.Server(name).UUID, cloudsim.StatusStopped)
	p.waitExplained(name, "cloud", `is in the state "stopped"`)

	s.Cloud.Inject(cloudsim.Fault{EchoRequest: true, Status: 500})
	run := p.run(0, "explain", name)
	require.Contains(t, run.stderr, "Warning: listing servers")
	require.Regexp(t, `Server +unknown`, run.stdout)
}

func TestPluginExplainsEachStepOfADeletion(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	p := pluginOf(t, s)
	name := s.NewMachine("storage", scenario.PreDrainHooks("Rebalance"), scenario.PreTerminateHooks("Backup"))
	s.WaitPhase(name, scenario.Running)
	app := map[string]string{"app": "database"}
	s.NewPod("database", name, app)
	s.Create(&policyv1.PodDisruptionBudget{
		ObjectMeta: s.Meta("keep-one"),
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1)), Selector: &metav1.LabelSelector{MatchLabels: app}},
	})
	volume := s.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: s.Server(name).UUID})
	s.DeleteMachine(name)

	p.paste(p.waitExplained(name, "hook", "the preDrain hook Rebalance of test").Diagnosis.Commands[0])
	drain := p.waitExplained(name, "drain", s.Namespace+"/database (PodDisruptionBudget keep-one allows no eviction)")
	p.paste(drain.Diagnosis.Commands[0])
	s.Kubectl("delete", "poddisruptionbudget", "keep-one")

	scenario.WaitFor(s, name, "to be drained", func(m *machinev1.Machine) bool {
		return scenario.Condition(m, "Drained").Status == corev1.ConditionTrue
	})
	p.paste(p.waitExplained(name, "hook", "the preTerminate hook Backup").Diagnosis.Commands[0])
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "VolumesAttached")
	p.waitExplained(name, "volumes", "volume")

	p.freeze(true)
	s.WaitMetric("mapi_cloudscale_cloud_writes_frozen", cluster.Labels{"namespace": s.Namespace}, 1)
	s.Project.DetachVolume(volume.UUID)
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Frozen")
	p.paste(p.waitExplained(name, "cloud", "frozen").Diagnosis.Commands[0])
	s.WaitGone(name)
}

func TestPluginStatusShowsMachinesBesideTheirServers(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("infra", 1, poolsServe(poolsNew(s, "router")))
	s.NewMachineSet("app", 2)
	router, apps := s.WaitRunning("infra", 1)[0], s.WaitRunning("app", 2)
	poolsWaitJoined(s, router)
	scenario.WaitFor(s, "infra", "to be ready", func(set *machinev1.MachineSet) bool { return set.Status.ReadyReplicas == 1 })
	p.run(0, "status", "--exit-code")

	// With the provider stopped, only the cloud can tell.
	s.StopProvider()
	s.EditMachineSet("infra", scenario.Set("flavor", "plus-32-8"))
	s.Project.SetStatus(s.Server(apps[0]).UUID, cloudsim.StatusStopped)
	s.Project.DeleteServer(s.Server(apps[1]).UUID)
	s.Cloud.ResetRequests()

	run := p.run(1, "status", "--exit-code")
	text := regexp.MustCompile(` +`).ReplaceAllString(run.stdout, " ")
	require.Regexp(t, `infra 1/1 plus-32-8 lpg1 1 0 \w+\n`, text)
	require.Regexp(t, router+` infra Running \w+ running flex-16-4 Ready flavor 1/1 -\n`, text)
	require.Regexp(t, apps[0]+` app Running \w+ stopped flex-16-4 \w+ - - cloud\n`, text)
	require.Regexp(t, apps[1]+` app Running \w+ missing - \w+ - - cloud \(server_missing\)\n`, text)
	require.Empty(t, s.CloudWrites())

	only := pluginJSON[statusJSON](p, 0, "status", "infra")
	require.Len(t, only.Machines, 1)
	require.Equal(t, []string{"plus-32-8", "flex-16-4"}, []string{only.Machines[0].Drift[0].Template, only.Machines[0].Drift[0].Server})

	foreign := s.NewMarker()
	s.Cloud.AddProject("other").AddToken(foreign)
	s.SetToken(foreign)
	unsure := pluginJSON[statusJSON](p, 2, "status", "infra", "--exit-code")
	require.Equal(t, "unknown", unsure.Machines[0].Server.State, "through a wrong token, no server is called missing")
	require.Contains(t, unsure.Gaps[0], "may be of another project")
}
