package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// logsNode is a control-plane Node whose kubelet does nothing but serve logs to the API server.
type logsNode struct {
	s     *scenario.Scenario
	name  string
	logOf func(pod, container string) string
}

func logsServe(s *scenario.Scenario, logOf func(pod, container string) string) logsNode {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		text := logOf(r.PathValue("pod"), r.PathValue("container"))
		if limit, err := strconv.Atoi(r.FormValue("limitBytes")); err == nil {
			text = text[:min(len(text), limit)]
		}
		_, _ = io.WriteString(w, text)
	})
	kubelet := httptest.NewTLSServer(routes)
	s.T.Cleanup(kubelet.Close)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: s.Name("master"), Labels: map[string]string{"node-role.kubernetes.io/master": ""},
	}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port)
	s.Create(node)
	return logsNode{s, node.Name, logOf}
}

// run gives the Deployment, which must exist, a Pod that has been restarted once, and returns the Pod's name.
func (n logsNode) run(deployment *appsv1.Deployment) string {
	return n.runPod(deployment.Namespace, deployment.Name+"-5d9c7", deployment.Spec.Template)
}

func (n logsNode) runPod(namespace, name string, template corev1.PodTemplateSpec) string {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = namespace, name, n.name
	n.s.Create(pod)
	pod.Status.Phase = corev1.PodRunning
	for _, container := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: container.Name, RestartCount: 1}
		lastLine := cluster.Tail(n.logOf(name, container.Name), 1)
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Message: lastLine}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	require.NoError(n.s.T, n.s.Client.Status().Update(n.s.Ctx, pod))
	return name
}

// providerOfAPPUiO returns APPUiO's Deployment for the scenario's namespace, and stores nothing.
func providerOfAPPUiO(s *scenario.Scenario) *appsv1.Deployment {
	objects, err := cluster.ReadManifests("test", "testdata", "appuio-provider.yaml")
	require.NoError(s.T, err)
	deployment := installFind[appsv1.Deployment](s.T, objects, "Deployment", "appuio-"+cluster.ProviderName)
	deployment.Namespace = s.Namespace
	return deployment
}
