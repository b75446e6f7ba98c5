package companions

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
)

const imagesKey = "images.json"

// images are those of the running OpenShift release.
type images struct {
	Controllers string `json:"machineAPIOperator"`
	Proxy       string `json:"kubeRBACProxy"`
}

func imagesOf(configMap *corev1.ConfigMap) (images, error) {
	var found images
	text, ok := configMap.Data[imagesKey]
	if !ok {
		return found, fmt.Errorf("ConfigMap %s has no key %s", configMap.Name, imagesKey)
	}
	if err := json.Unmarshal([]byte(bom.Trim(text)), &found); err != nil {
		return found, fmt.Errorf("%s of ConfigMap %s is no JSON map of images: %w", imagesKey, configMap.Name, err)
	}
	found.Controllers, found.Proxy = strings.TrimSpace(found.Controllers), strings.TrimSpace(found.Proxy)
	switch {
	case found.Controllers == "":
		return found, fmt.Errorf("%s of ConfigMap %s lacks machineAPIOperator", imagesKey, configMap.Name)
	case found.Proxy == "":
		return found, fmt.Errorf("%s of ConfigMap %s lacks kubeRBACProxy", imagesKey, configMap.Name)
	}
	return found, nil
}
