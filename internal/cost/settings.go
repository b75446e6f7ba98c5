// Package cost reads prices and quota from a ConfigMap, as the cloud's API has neither, and applies them to
// the lists that the provider keeps.
package cost

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ConfigMapName names the optional ConfigMap.
const ConfigMapName = "machine-api-provider-cloudscale-cost"

// The ConfigMap's keys. They are metric label values.
const (
	pricesKey = "prices"
	quotaKey  = "quota"
	otherKey  = "other"
)

// Settings are what the ConfigMap declares. Each key stands alone, so a bad price leaves the quota watched.
type Settings struct {
	// Prices and Quota are nil unless they are declared without any error.
	Prices *Prices
	Quota  *Quota
	// Problems has an entry for each key that is there. It is nil for one that can be used.
	Problems map[string]error
}

// Parse reads the ConfigMap.
func Parse(configMap *corev1.ConfigMap) Settings {
	texts := map[string]string{}
	maps.Copy(texts, configMap.Data)
	// Kubectl stores a file here that is not UTF-8, such as PowerShell's UTF-16.
	for name, data := range configMap.BinaryData {
		texts[name] = string(data)
	}
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		names[keyOf(name)] = append(names[keyOf(name)], name)
	}

	s := Settings{Problems: map[string]error{}}
	for key, spelt := range names {
		var err error
		switch {
		case key == otherKey:
			err = fmt.Errorf("the keys are %s and %s", pricesKey, quotaKey)
		case len(spelt) > 1:
			err = fmt.Errorf("%s is there too; keep one", spelt[1])
		case key == pricesKey:
			s.Prices, err = parsePrices(texts[spelt[0]])
		default:
			s.Quota, err = parseQuota(texts[spelt[0]], configMap.Namespace)
		}
		if err != nil {
			err = keyError(spelt[0], err)
		}
		s.Problems[key] = err
	}
	return s
}

// keyOf takes a file's name too, which is the key that --from-file gives.
func keyOf(name string) string {
	key := strings.ToLower(name)
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		key = strings.TrimSuffix(key, extension)
	}
	if key != pricesKey && key != quotaKey {
		return otherKey
	}
	return key
}

func keyError(name string, err error) error {
	return fmt.Errorf("key %s of ConfigMap %s is ignored: %w", name, ConfigMapName, err)
}
