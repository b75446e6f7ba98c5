package actuator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func (r *rig) linkUnreadyNode(name string) {
	r.provision(name)
	r.linkNode(name)
	r.SetNode(name, corev1.ConditionFalse)
	r.later(name)
}

func TestTheFirstReadyIsRecordedOnceAndAcrossARestart(t *testing.T) {
	r := newRig(t)
	r.linkUnreadyNode("app")
	outcome, _ := machines.ProvisioningOutcomeOf(r.Machine("app"))
	require.Empty(t, outcome)

	r.restart()
	r.SetNode("app", corev1.ConditionTrue)
	r.later("app")
	steps := machines.Steps(r.Machine("app"))
	last := steps[len(steps)-1]
	assert.Equal(t, machines.NodeStart, last.Name)
	assert.Equal(t, 61*time.Second, last.End.Sub(last.Start))

	for _, ready := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue} {
		r.SetNode("app", ready)
		assert.Zero(t, r.writesTo("app", func() { r.later("app") }))
		outcome, at := machines.ProvisioningOutcomeOf(r.Machine("app"))
		assert.Equal(t, machines.BecameReady, outcome)
		assert.Equal(t, last.End, at)
	}
}

func TestANodeThatJoinedUnderTheFirstReleaseGetsNoLateStamp(t *testing.T) {
	r := newRig(t)
	r.linkUnreadyNode("app")
	r.EditStatus("app", func(status *providerspec.Status) { status.Timeline.AwaitsNodeReady = false })
	r.SetNode("app", corev1.ConditionTrue)
	r.later("app")
	assert.Nil(t, machines.Status(r.Machine("app")).Timeline.NodeReady)
}
