package inspect

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func TestEveryErrorClassHasARemedy(t *testing.T) {
	for _, class := range fault.Classes() {
		require.NotEmpty(t, remedies[class], class)
	}
}

func TestDiagnosis(t *testing.T) {
	created := time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)
	ready := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	for name, c := range map[string]struct {
		change func(*facts)
		step   Step
		stuck  bool
	}{
		"a boot takes a while": {func(*facts) {}, Boot, false},
		"but not for ever":     {func(f *facts) { f.now = created.Add(time.Hour) }, Boot, true},
		"a Node is not linked": {func(f *facts) { f.node = ready }, NodeLink, true},
		"no cluster label":     {func(f *facts) { f.machine.Labels = nil }, Provider, true},
		"failed":               {func(f *facts) { f.machine.Status.Phase = new(machinev1.PhaseFailed) }, Cloud, true},
		"the Node is gone":     {func(f *facts) { f.machine.Status.NodeRef = &corev1.ObjectReference{} }, Kubelet, true},
		"no serving certificate": {func(f *facts) {
			f.machine.Status.NodeRef, f.node = &corev1.ObjectReference{}, ready
			f.requests.serving = &certificatesv1.CertificateSigningRequest{ObjectMeta: f.machine.ObjectMeta}
		}, Certificate, false},
		"a master is deleted": {func(f *facts) {
			f.machine.Labels[machines.RoleLabel], f.machine.DeletionTimestamp = "master", &metav1.Time{Time: f.now}
		}, ControlPlane, true},
	} {
		t.Run(name, func(t *testing.T) {
			ready.CreationTimestamp = metav1.NewTime(created.Add(-time.Hour))
			f := facts{now: created.Add(time.Minute), nodesKnown: true, requests: &certificateRequests{}, machine: &machinev1.Machine{
				ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created), Labels: map[string]string{machinev1.MachineClusterIDLabel: "heron"}},
				Spec:       machinev1.MachineSpec{ProviderID: new("cloudscale://5b0c7a52-1111-4e6d-9a30-7c41d2e8f001")},
				Status:     machinev1.MachineStatus{Phase: new(machinev1.PhaseProvisioned)},
			}}
			c.change(&f)
			d := f.diagnose()
			require.Equal(t, []any{c.step, c.stuck}, []any{d.Step, d.Stuck})
		})
	}
}
