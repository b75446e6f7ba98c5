package exporters

import (
	"strconv"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

const (
	portAnnotation         = machines.AnnotationPrefix + "host-exporter"
	pathAnnotation         = portAnnotation + "-path"
	intervalAnnotation     = portAnnotation + "-interval"
	caSecretAnnotation     = portAnnotation + "-ca-secret"
	clientSecretAnnotation = portAnnotation + "-client-secret"
	serverNameAnnotation   = portAnnotation + "-server-name"

	feature = machinesets.Feature(portAnnotation)

	windowsExporterPort = 9182
	defaultInterval     = 30 * time.Second
)

// settings are what a MachineSet's annotations ask for.
type settings struct {
	enabled  bool
	port     int32
	path     string
	interval time.Duration
	// Any of these turns TLS on.
	caSecret, clientSecret, serverName string
}

func (s settings) usesTLS() bool { return s.caSecret+s.clientSecret+s.serverName != "" }

func settingsOf(set *machinev1.MachineSet) (settings, error) {
	if _, present := set.Annotations[portAnnotation]; !present {
		return settings{}, nil
	}
	annotations := feature.Read(set)
	name := func(key, what string) string {
		text, given := annotations.Text(key)
		if given && len(validation.IsDNS1123Subdomain(text)) > 0 {
			annotations.Reject(key, "must be %s, not %q", what, text)
		}
		return text
	}
	s := settings{
		enabled: true, path: "/metrics", interval: annotations.Duration(intervalAnnotation, defaultInterval),
		caSecret: name(caSecretAnnotation, "the name of a Secret"), clientSecret: name(clientSecretAnnotation, "the name of a Secret"),
		serverName: name(serverNameAnnotation, "a host name in lower case"),
	}
	if path, given := annotations.Text(pathAnnotation); given {
		s.path = path
		if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?# \t\r\n") {
			annotations.Reject(pathAnnotation, "must be a path such as /metrics, without a query, not %q", path)
		}
	}
	text, given := annotations.Text(portAnnotation)
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case strings.EqualFold(text, "windows"), strings.EqualFold(text, "windows_exporter"):
		s.port = windowsExporterPort
	case err == nil && port > 0:
		s.port = int32(port)
	case given:
		annotations.Reject(portAnnotation, "must be windows or a port from 1 to 65535, not %q", text)
	}
	return s, annotations.Err()
}
