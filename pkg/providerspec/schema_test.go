package providerspec

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

func TestSchemaAgreesWithParse(t *testing.T) {
	var published spec.Schema
	require.NoError(t, json.Unmarshal([]byte(Schema()), &published))
	require.ElementsMatch(t, slices.Concat(specFields, envelopeKeys), slices.Collect(maps.Keys(published.Properties)))

	const (
		id       = `"5b0c7a52-1111-4e6d-9a30-7c41d2e8f001"`
		required = `{"flavor": "flex-16-4", "image": "custom:rhcos"`
		private  = required + `, "interfaces": [{"type": "Private", "addresses": [{"subnetUUID": ` + id + `}]}]`
	)
	for text, faultless := range map[string]bool{
		required + `}`: true,
		private + `, "loadBalancerPools": [{"uuid": ` + id + `, "port": 443}], "serverGroups": [` + id + `]}`:  true,
		required + `, "userDataSecret": {"name": "a"}, "userDataSecretSelector": {"matchLabels": {"a": "b"}}}`: true,
		`{"flavor": "flex-16-4"}`:                                                 false,
		required + `, "zoone": "lpg1"}`:                                           false,
		required + `, "rootVolumeSizeGB": 9}`:                                     false,
		required + `, "serverGroups": ["workers"]}`:                               false,
		required + `, "interfaces": [{"type": "public"}]}`:                        false,
		private + `, "loadBalancerPools": [{"uuid": ` + id + `, "port": 65536}]}`: false,
	} {
		var value any
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		result := Parse(&runtime.RawExtension{Raw: []byte(text)})
		require.Equal(t, faultless, len(result.Errors)+len(result.Warnings) == 0, "Parse of %s", text)
		require.Equal(t, faultless, validate.AgainstSchema(&published, value, strfmt.Default) == nil, "the schema for %s", text)
	}
}
