package monitoring

import (
	"bytes"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// dashboardFiles returns every dashboard in every format, by its path from this directory.
func dashboardFiles(clusterLabel string) (map[string][]byte, error) {
	boards, err := readBoards(clusterLabel)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	var errs []error
	check := func(text []byte, err error) []byte {
		errs = append(errs, err)
		return text
	}
	for _, b := range boards {
		file := b.name
		if b.name == overviewBoard {
			file = "dashboard"
		}
		console, perses := check(dashboardJSON(newConsoleDashboard(b))), newPersesDashboard(b)
		files["components/console/"+file+".yaml"] = check(dashboardManifest(newConsoleConfigMap(b, console)))
		files["components/grafana/"+file+".json"] = check(dashboardJSON(newGrafanaDashboard(b)))
		files["components/perses/"+file+".json"] = check(dashboardJSON(perses))
		files["components/perses/"+file+".yaml"] = check(dashboardManifest(newPersesResource(perses)))
	}
	return files, errors.Join(errs...)
}

// newConsoleConfigMap holds one dashboard, as the console reads only one key of a ConfigMap.
func newConsoleConfigMap(b board, dashboard []byte) corev1.ConfigMap {
	return corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "openshift-config-managed", Name: b.id() + "-dashboard",
			Labels: map[string]string{"app.kubernetes.io/name": name, "console.openshift.io/dashboard": "true"},
		},
		Data: map[string]string{b.id() + ".json": string(dashboard)},
	}
}

func dashboardManifest(object any) ([]byte, error) {
	text, err := yaml.Marshal(object)
	return append([]byte("# "+notice+"\n"), text...), err
}

func dashboardJSON(dashboard any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(dashboard)
	return text.Bytes(), err
}
