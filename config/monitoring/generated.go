package monitoring

import (
	"bytes"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	name      = "machine-api-provider-cloudscale"
	namespace = "openshift-machine-api"
	notice    = `Generated from config/monitoring by "go generate ./config/monitoring".`
)

// Generated returns the content of each generated file, by its path from this directory.
func Generated() (map[string][]byte, error) {
	s, err := loadSettings(nil)
	if err != nil {
		return nil, err
	}
	return s.generated()
}

func (s *settings) generated() (map[string][]byte, error) {
	groups, err := s.groups()
	if err != nil {
		return nil, err
	}
	rows, err := Rows()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"../../docs/alerts.md": alertsPage(groups)}
	if files["components/grafana/dashboard.json"], err = indented(newGrafanaDashboard(rows)); err != nil {
		return nil, err
	}
	console, err := indented(newConsoleDashboard(rows))
	if err != nil {
		return nil, err
	}
	for file, manifest := range map[string]any{
		"components/console/dashboard.yaml": corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "openshift-config-managed", Name: name + "-dashboard",
				Labels: map[string]string{"app.kubernetes.io/name": name, "console.openshift.io/dashboard": "true"},
			},
			Data: map[string]string{name + ".json": string(console)},
		},
	} {
		text, err := yaml.Marshal(manifest)
		if err != nil {
			return nil, err
		}
		files[file] = append([]byte("# "+notice+"\n"), text...)
	}
	return files, s.addAlertFiles(files, groups)
}

func indented(dashboard any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(dashboard)
	return text.Bytes(), err
}
