package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ReadManifests returns the objects of a YAML file, whose path is relative to the repository.
func ReadManifests(path ...string) ([]*unstructured.Unstructured, error) {
	name, err := RepoPath(path...)
	if err != nil {
		return nil, err
	}
	return readManifests(name)
}

// ReadOperatorManifests returns the objects of a file that OpenShift installs with the Machine API operator.
func ReadOperatorManifests(file string) ([]*unstructured.Unstructured, error) {
	module, err := moduleDir("github.com/openshift/machine-api-operator")
	if err != nil {
		return nil, err
	}
	return readManifests(filepath.Join(module, "install", file))
}

// ProxyCRD returns the file that defines OpenShift's cluster-wide Proxy, for Options.CRDs.
func ProxyCRD() (string, error) {
	module, err := moduleDir(apiModule)
	return filepath.Join(module, "config/v1/zz_generated.crd-manifests/0000_03_config-operator_01_proxies.crd.yaml"), err
}

func moduleDir(module string) (string, error) {
	return goCommand("", "list", "-m", "-f", "{{.Dir}}", module)
}

// downloadModule returns the folder of a version that go.mod does not require.
func downloadModule(version string) (string, error) {
	answer, err := goCommand(os.TempDir(), "mod", "download", "-json", version)
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	err = json.Unmarshal([]byte(answer), &module)
	return module.Dir, err
}

func readManifests(name string) ([]*unstructured.Unstructured, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}
