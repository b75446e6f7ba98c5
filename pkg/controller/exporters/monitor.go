package exporters

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// job is the job label of every host exporter. The shipped rules select on it.
const job = "machine-host-exporter"

// These are the fields of a ServiceMonitor that are used. The Prometheus operator's own types would
// bring a newer Kubernetes than upstream's controllers allow.
type (
	monitorSpec struct {
		Selector  metav1.LabelSelector `json:"selector"`
		Endpoints []monitorEndpoint    `json:"endpoints"`
	}
	monitorEndpoint struct {
		Port        string       `json:"port"`
		Path        string       `json:"path"`
		Scheme      string       `json:"scheme"`
		Interval    string       `json:"interval"`
		TLSConfig   *monitorTLS  `json:"tlsConfig,omitempty"`
		Relabelings []relabeling `json:"relabelings"`
	}
	monitorTLS struct {
		CA         fromSecret                `json:"ca"`
		Cert       fromSecret                `json:"cert"`
		KeySecret  *corev1.SecretKeySelector `json:"keySecret,omitempty"`
		ServerName string                    `json:"serverName,omitempty"`
	}
	fromSecret struct {
		Secret *corev1.SecretKeySelector `json:"secret,omitempty"`
	}
	relabeling struct {
		// Action is always set: the API server would fill it in, and the object never compare equal.
		Action       string   `json:"action"`
		SourceLabels []string `json:"sourceLabels,omitempty"`
		Regex        string   `json:"regex,omitempty"`
		TargetLabel  string   `json:"targetLabel"`
		Replacement  string   `json:"replacement"`
	}
)

func newMonitor() *unstructured.Unstructured {
	monitor := &unstructured.Unstructured{}
	monitor.SetGroupVersionKind(schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"})
	return monitor
}

func secretKey(secret, key string) *corev1.SecretKeySelector {
	if secret == "" {
		return nil
	}
	return &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
}

func fillMonitor(monitor *unstructured.Unstructured, set string, s settings) (err error) {
	endpoint := monitorEndpoint{
		Port: portName, Path: s.path, Scheme: "http", Interval: fmt.Sprintf("%ds", s.interval/time.Second),
		Relabelings: []relabeling{
			{Action: "replace", TargetLabel: "job", Replacement: job},
			{Action: "replace", TargetLabel: "machineset", Replacement: set},
			// The console looks a Node's figures up by instance. Only one of the two sources is ever set.
			{
				Action: "replace", TargetLabel: "instance", Regex: ";?([^;]+);?", Replacement: "$1",
				SourceLabels: []string{"__meta_kubernetes_endpointslice_address_target_name", "__meta_kubernetes_endpoint_address_target_name"},
			},
		},
	}
	if s.usesTLS() {
		endpoint.Scheme, endpoint.TLSConfig = "https", &monitorTLS{
			CA: fromSecret{secretKey(s.caSecret, "ca.crt")}, Cert: fromSecret{secretKey(s.clientSecret, corev1.TLSCertKey)},
			KeySecret: secretKey(s.clientSecret, corev1.TLSPrivateKeyKey), ServerName: s.serverName,
		}
	}
	monitor.Object["spec"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&monitorSpec{
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{ownLabel: nameFor(set)}}, Endpoints: []monitorEndpoint{endpoint},
	})
	return err
}
