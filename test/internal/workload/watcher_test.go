package workload

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

func TestWatcherSeesTheShortestDip(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	c, err := cluster.Start(ctx, cluster.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Stop()) }()
	cloud := cloudsim.Start(cloudsim.Options{})
	defer cloud.Close()
	project := cloud.AddProject("test")
	project.SeedExample(0)
	pool := project.AddPool(project.AddLoadBalancer("ingress").UUID, "https").UUID
	project.AddHealthMonitor(pool)
	tracker, err := Track(ctx, c, project, metav1.NamespaceDefault)
	require.NoError(t, err)

	// No kubelet runs, so only the test changes a Pod.
	setReady := func(pod *corev1.Pod, status corev1.ConditionStatus) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status}}
		require.NoError(t, c.Client.Status().Update(ctx, pod))
	}
	addRouter := func(name string) (*corev1.Pod, cloudsim.Member) {
		server := project.AddServer(cloudsim.ServerSeed{Name: name + ".example.net"})
		template := Deployment(metav1.ObjectMeta{Name: "router"}, 1, Router).Spec.Template
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name, pod.Spec.NodeName = metav1.NamespaceDefault, name, name
		require.NoError(t, c.Client.Create(ctx, pod))
		setReady(pod, corev1.ConditionTrue)
		return pod, project.AddMember(
			pool,
			cloudsim.MemberSeed{Address: server.PrivateAddresses()[0], ProtocolPort: 443},
		)
	}
	during := func(disturb func()) Worst {
		watcher, err := tracker.Watch(ctx, "router", pool)
		require.NoError(t, err)
		disturb()
		worst, err := watcher.Worst(ctx)
		require.NoError(t, err)
		return worst
	}
	first, member := addRouter("first")
	addRouter("second")

	assert.Equal(t, Worst{ReadyPods: 1, MembersUp: 1}, during(func() {
		setReady(first, corev1.ConditionFalse)
		setReady(first, corev1.ConditionTrue)
	}), "a Pod is unready between two writes")
	assert.Equal(t, Worst{ReadyPods: 2, MembersUp: 1}, during(func() {
		project.RemoveMember(member.UUID)
		project.AddMember(pool, cloudsim.MemberSeed{Address: member.Address, ProtocolPort: 443})
	}), "a member is missing between two calls")
	assert.Equal(
		t,
		Worst{ReadyPods: 2, MembersUp: 2},
		during(func() { addRouter("third") }),
		"earlier dips do not count",
	)
	assert.Equal(t, Worst{ReadyPods: 2, MembersUp: 2}, during(func() {
		require.NoError(t, c.Client.Delete(ctx, first))
	}), "a Pod that is stopping serves nobody")

	_, err = tracker.Watch(ctx, "typo")
	assert.ErrorContains(t, err, `no Pod of "typo" is ready`)
	unmonitored := project.AddPool(project.AddLoadBalancer("other").UUID, "other").UUID
	_, err = tracker.Watch(ctx, "router", pool, unmonitored)
	assert.ErrorContains(t, err, "has no member that is up")
}
