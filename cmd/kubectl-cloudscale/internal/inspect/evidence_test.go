package inspect

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// runningServer returns the facts of a Machine whose server runs, shows no host keys and has no Node.
func runningServer(t *testing.T) facts {
	b := testbed.New(t)
	machine, server := b.RunningMachine("app")
	machine.Status.NodeRef = nil
	_, servers := b.Open(machine)
	f := facts{now: b.Clock.Now(), machine: machine, servers: servers, serverKnown: true}
	f.requests = &certificateRequests{}
	f.cloud.Server = new(*servers.Get(server.UUID))
	return f
}

func editStatus(t *testing.T, f *facts, edit func(*providerspec.Status)) {
	status := machines.Status(f.machine)
	edit(&status)
	var err error
	f.machine.Status.ProviderStatus, err = status.Encode()
	require.NoError(t, err)
}

func setFalse(f *facts, kind machinev1.ConditionType, reason string) {
	f.machine.Status.Conditions = append(f.machine.Status.Conditions, machinev1.Condition{
		Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.NewTime(f.now),
	})
}

func TestTheGuestNarrowsTheDiagnosis(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*facts)
		guest  machines.GuestState
		step   Step
		cause  string
	}{
		"no keys anywhere": {func(*facts) {}, machines.BootUnknown, Boot, "no kubelet has asked"},
		"keys": {
			func(f *facts) { f.cloud.Server.SSHHostKeys = true }, machines.Booted, Kubelet, "booted, but no kubelet",
		},
		"keys, and no right to see requests": {
			func(f *facts) { f.cloud.Server.SSHHostKeys, f.requests = true, nil }, machines.Booted, Kubelet, "no Node",
		},
		"the like Machine has gone since": {
			func(f *facts) { setFalse(f, machines.GuestBooted, "") }, machines.NotBooted, Boot, "has not booted",
		},
		"a request outweighs missing keys": {func(f *facts) {
			setFalse(f, machines.GuestBooted, "")
			f.requests.client = &certificatesv1.CertificateSigningRequest{}
		}, machines.Booted, Certificate, "is not approved"},
	} {
		t.Run(name, func(t *testing.T) {
			f := runningServer(t)
			c.change(&f)
			assert.Equal(t, c.guest, f.guest().State)
			assert.Equal(t, c.step, f.diagnose().Step)
			assert.Contains(t, f.diagnose().Cause, c.cause)
		})
	}
}

func TestOnlyAServerThatVanishedOrStoppedIsLookedUp(t *testing.T) {
	f := runningServer(t)
	assert.Empty(t, f.serverChange())
	f.cloud.Server.Status = "stopped"
	assert.Equal(t, audit.Stopped, f.serverChange())
	assert.Nil(t, f.guest())

	f.cloud.Server, f.serverKnown = nil, false
	assert.Empty(t, f.serverChange(), "a cloud that cannot be asked has lost nothing")
	f.serverKnown = true
	assert.Equal(t, audit.Deleted, f.serverChange())
	editStatus(t, &f, func(s *providerspec.Status) { s.Timeline.DeleteRequested = &metav1.MicroTime{Time: f.now} })
	assert.Empty(t, f.serverChange(), "the provider deleted it")
}

func TestTheQuestionTakesAHeartbeatOnlyFromTheServersOwnNode(t *testing.T) {
	f := runningServer(t)
	f.cloud.Server, f.servers = nil, cloud.Snapshot{}
	testbed.Spec(func(s *providerspec.Spec) { s.BaseDomain = "example.com" })(f.machine)
	setFalse(&f, machines.CloudReconciled, fault.ServerMissing.Reason())
	heartbeat := f.now.Add(-time.Minute)
	f.node = &corev1.Node{Spec: corev1.NodeSpec{ProviderID: *f.machine.Spec.ProviderID}}
	f.node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, LastHeartbeatTime: metav1.NewTime(heartbeat)},
	}
	want := audit.Question{
		Change: audit.Deleted, Server: "app.example.com", Created: f.machine.CreationTimestamp.Time,
		LastAlive: heartbeat, Watched: true, Noticed: f.now, Now: f.now,
	}
	assert.Equal(t, want, f.auditQuestion(audit.Deleted))

	f.node.Spec.ProviderID = providerspec.ProviderID("5b0c7a52-1111-4e6d-9a30-7c41d2e8f001")
	want.LastAlive, want.Watched = time.Time{}, false
	assert.Equal(t, want, f.auditQuestion(audit.Deleted))
}
