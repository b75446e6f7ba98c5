package providerspec

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

const (
	someUUID = "5b0c7a52-1111-4e6d-9a30-7c41d2e8f001"
	// minimal is a valid spec for further lines to be added to.
	minimal = "flavor: flex-4-1\nimage: debian-13\n"
)

// rawSpec converts YAML, in which $UUID stands for a valid UUID.
func rawSpec(t testing.TB, text string) []byte {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "$UUID", someUUID)))
	require.NoError(t, err)
	return raw
}

func parseYAML(t testing.TB, text string) Result {
	t.Helper()
	return Parse(&runtime.RawExtension{Raw: rawSpec(t, text)})
}

func fieldsOf(problems Problems) string {
	var fields []string
	for _, p := range problems {
		fields = append(fields, p.Field)
	}
	return strings.Join(fields, " ")
}

func unsoundFields(r Result) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(specFields), r.Sound), " ")
}

// savedSpecs returns the providerSpecs of the example manifests, by file name.
func savedSpecs(t testing.TB) map[string]*runtime.RawExtension {
	t.Helper()
	files, err := filepath.Glob("../../test/testdata/specs/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	specs := map[string]*runtime.RawExtension{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		documents := strings.Split(string(text), "\n---\n")
		last := []byte(documents[len(documents)-1])
		var machine machinev1beta1.Machine
		var set machinev1beta1.MachineSet
		require.NoError(t, yaml.Unmarshal(last, &machine))
		require.NoError(t, yaml.Unmarshal(last, &set))
		if machine.Kind == "MachineSet" {
			machine.Spec = set.Spec.Template.Spec
		}
		specs[filepath.Base(file)] = machine.Spec.ProviderSpec.Value
	}
	return specs
}

func fullSpec() Spec {
	return Spec{
		Zone: "lpg1", Flavor: "plus-16-4", Image: "custom:rhcos", RootVolumeSizeGB: 100, BaseDomain: "c1.example.net",
		Tags: map[string]string{"Tier": "Gold"}, RootVolumeTags: map[string]string{"backup": ""},
		AntiAffinityKey: "c1_worker", ServerGroups: []string{someUUID}, SSHKeys: []string{"ssh-ed25519 AAAA me"}, UseIPV6: ptr.To(false),
		Interfaces: []Interface{
			{Type: "Public"},
			{Type: "Private", NetworkUUID: someUUID},
			{Type: "Private", NetworkUUID: someUUID, Addresses: []Address{}},
			{Addresses: []Address{{SubnetUUID: someUUID, Address: "10.0.0.5"}}},
		},
		TokenSecret: &corev1.LocalObjectReference{Name: "token"}, UserDataSecret: &corev1.LocalObjectReference{Name: "ignition"},
		UserDataSecretSelector: &metav1.LabelSelector{
			MatchLabels:      map[string]string{"example.net/extra": "yes"},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: "In", Values: []string{"a", "b"}}},
		},
		LoadBalancerPools: []LoadBalancerPool{{UUID: someUUID, Port: 443, MonitorPort: 1936}, {UUID: someUUID, Port: 80}},
	}
}

func TestEveryFieldSurvivesARoundTrip(t *testing.T) {
	want := fullSpec()
	var names []string
	for field, value := range reflect.ValueOf(want).Fields() {
		require.False(t, value.IsZero(), "fullSpec must set %s", field.Name)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	require.Equal(t, names, specFields)

	raw, err := json.Marshal(want)
	require.NoError(t, err)
	result := Parse(&runtime.RawExtension{Raw: raw})
	assert.Empty(t, result.Errors)
	assert.Empty(t, result.Warnings)
	assert.Equal(t, want, result.Spec)
	assert.Empty(t, unsoundFields(result))
	assert.False(t, result.Sound("noSuchField"))
}

func TestSpecsOfLiveClustersAreValid(t *testing.T) {
	for file, value := range savedSpecs(t) {
		result := Parse(value)
		assert.Empty(t, result.Errors, file)
		assert.Empty(t, unsoundFields(result), file)
		if file != "as-saved-machine.yaml" {
			assert.Empty(t, result.Warnings, file)
		}
	}
}

func TestSpecAsPeopleSaveIt(t *testing.T) {
	result := Parse(savedSpecs(t)["as-saved-machine.yaml"])
	assert.Equal(t, Spec{
		Zone: "lpg1", Flavor: "flex-16-4", Image: "custom:heron-coreos", RootVolumeSizeGB: 80, BaseDomain: "heron.example.net",
		Tags: map[string]string{"CostCentre": "8150"}, UseIPV6: ptr.To(false),
		Interfaces:     []Interface{{Type: "Private", Addresses: []Address{{SubnetUUID: someUUID}}}},
		TokenSecret:    &corev1.LocalObjectReference{Name: "heron-cloud-token"},
		UserDataSecret: &corev1.LocalObjectReference{Name: "heron-ignition"},
	}, result.Spec)
	assert.Equal(t, "ticket: unknown field, ignored", result.Warnings.String())
}

func TestScalarsBecomeTheStringsThatKubernetesYAMLMakes(t *testing.T) {
	raw := []byte(`{"flavor":4,"image":true,"rootVolumeSizeGB":1e2,"tags":{"a":1.10,"b":-7,"c":false,"d":3.14159265358979,"e":12345678901234567}}`)
	var want Spec
	require.NoError(t, yaml.Unmarshal(raw, &want))
	result := Parse(&runtime.RawExtension{Raw: raw})
	assert.Empty(t, result.Errors)
	assert.Equal(t, want, result.Spec)
}

func TestNullMeansUnset(t *testing.T) {
	text := minimal + "Flavor: null\ntags: {a: null}\nsshKeys: [null]\nserverGroups: [null]\nloadBalancerPools: [null]\ntokenSecret: null\ninterfaces: null"
	result := parseYAML(t, text)
	assert.Empty(t, result.Errors)
	assert.Equal(t, Spec{Flavor: "flex-4-1", Image: "debian-13"}, result.Spec)
}

// verdicts are lines added to a minimal spec, and the fields that they put at fault.
var verdicts = []struct{ text, errors, warnings, unsound string }{
	{text: "kind: 5\napiVersion: [x]\nMetadata: {labels: {token: a, subnet: b}}"},
	{text: "zone: a\nZONE: a"},
	{text: "zone: a\nZONE: b", errors: "zone", unsound: "zone"},
	{text: "zone: {slug: lpg1}", errors: "zone", unsound: "zone"},
	{text: "zoen: lpg1", warnings: "zoen", unsound: "zone"},
	{text: "name: x\nteam: y\ninternal: true", warnings: "internal name team"},
	{text: "tag: {a: b}", warnings: "tag", unsound: "tags"},
	{text: "ssh_keys: []", warnings: "ssh_keys", unsound: "sshKeys"},
	{text: "tags: [a]", errors: "tags", unsound: "tags"},
	{text: "tags: {a.b/c: [x]}", errors: `tags."a.b/c"`, unsound: "tags"},
	{text: "tags: {machine-api-provider-cloudscale_uid: x}", warnings: "tags.machine-api-provider-cloudscale_uid"},
	{text: "rootVolumeSizeGB: 0"},
	{text: "rootVolumeSizeGB: 10"},
	{text: "rootVolumeSizeGB: 9", errors: "rootVolumeSizeGB", unsound: "rootVolumeSizeGB"},
	{text: "rootVolumeSizeGB: 100Gi", errors: "rootVolumeSizeGB", unsound: "rootVolumeSizeGB"},
	{text: "rootVolumeSizeGB: 10.5", errors: "rootVolumeSizeGB", unsound: "rootVolumeSizeGB"},
	{text: "rootVolumeSizeGB: 1e30", errors: "rootVolumeSizeGB", unsound: "rootVolumeSizeGB"},
	{text: "useIPV6: 'false'", errors: "useIPV6", unsound: "useIPV6"},
	{text: "baseDomain: Example.NET.", warnings: "baseDomain"},
	{text: "baseDomain: .example.net", errors: "baseDomain", unsound: "baseDomain"},
	{text: "baseDomain: a b.net", errors: "baseDomain", unsound: "baseDomain"},
	{text: "antiAffinityKey: ' '", errors: "antiAffinityKey", unsound: "antiAffinityKey"},
	{text: "serverGroups: [$UUID, worker-group]", errors: "serverGroups[1]", unsound: "serverGroups"},
	{text: "sshKeys: ssh-rsa AAAA", errors: "sshKeys", unsound: "sshKeys"},
	{text: "sshKeys: [AAAA, '']", errors: "sshKeys[1]", warnings: "sshKeys[0]", unsound: "sshKeys"},

	{text: "interfaces: []", warnings: "interfaces"},
	{text: "interfaces: [{type: private, networkUUID: $UUID}]"},
	{text: "interfaces: [{type: public, networkUUID: $UUID}]", warnings: "interfaces[0].type"},
	{text: "interfaces: [{type: public}]", errors: "interfaces[0]", warnings: "interfaces[0].type", unsound: "interfaces"},
	{text: "interfaces: [{type: Public, networkUUID: junk, addresses: [{address: junk}]}]", warnings: "interfaces[0]"},
	{text: "interfaces: [{type: Private, networkUUID: public}]", errors: "interfaces[0].networkUUID", unsound: "interfaces"},
	{text: "interfaces: [null]", errors: "interfaces[0]", unsound: "interfaces"},
	{text: "interfaces: {type: Private}", errors: "interfaces", unsound: "interfaces"},
	{text: "interfaces: [{subnetUUID: $UUID}]", errors: "interfaces[0]", warnings: "interfaces[0].subnetUUID", unsound: "interfaces"},
	{text: "interfaces: [{addresses: [{address: 10.0.0.1}]}]", warnings: "interfaces[0]"},
	{text: "interfaces: [{addresses: [{subnetUUID: $UUID, address: 10.0.0.1/24}]}]", errors: "interfaces[0].addresses[0].address", unsound: "interfaces"},
	{text: "interfaces: [{networkUUID: $UUID}]\nsubnetUUID: $UUID", warnings: "subnetUUID"},
	{text: "interfaces: [{networkUUID: $UUID}]\ninterface: []", errors: "interface", unsound: "interfaces"},

	{text: "tokenSecret: {NAME: a, namespace: b}", warnings: "tokenSecret.namespace"},
	{text: "tokenSecret: a", errors: "tokenSecret", unsound: "tokenSecret"},
	{text: "tokenSecret: {nane: a}", errors: "tokenSecret.name", warnings: "tokenSecret.nane", unsound: "tokenSecret"},
	{text: "tokenSecret: {name: a, tags: {b: c}}", warnings: "tokenSecret.tags", unsound: "tags"},
	{text: "tokenSecert: {name: a}", errors: "tokenSecert", unsound: "tokenSecret"},
	{text: "credentialsSecret: {name: a}", errors: "credentialsSecret", unsound: "tokenSecret"},
	{text: "credentialsSecret: {name: a}\ntokenSecret: {name: a}", warnings: "credentialsSecret"},
	{text: "userDataSecrets: {name: a}", errors: "userDataSecrets", unsound: "userDataSecret"},
	{text: "userData: '{}'", errors: "userData", unsound: "userDataSecret"},
	{text: "userDataSecretSelectr: {}", warnings: "userDataSecretSelectr", unsound: "userDataSecretSelector"},
	{text: "userDataSecretSelector: {matchLabels: {a: b}}", warnings: "userDataSecretSelector"},
	{text: "userDataSecret: {name: a}\nuserDataSecretSelector: {}", warnings: "userDataSecretSelector"},
	{
		text:   "userDataSecret: {name: a}\nuserDataSecretSelector: {matchLabel: {a: b}}",
		errors: "userDataSecretSelector", warnings: "userDataSecretSelector.matchLabel", unsound: "userDataSecretSelector",
	},
	{
		text:   "userDataSecret: {name: a}\nuserDataSecretSelector: {matchLabels: {a: b c}, matchExpressions: [{key: a, operator: Is}]}",
		errors: "userDataSecretSelector.matchExpressions[0] userDataSecretSelector.matchLabels.a", unsound: "userDataSecretSelector",
	},

	{text: "loadBalancerPools: [{uuid: $UUID, port: 80}]", warnings: "loadBalancerPools"},
	{
		text:   "interfaces: [{networkUUID: $UUID}]\nloadBalancerPools: [{monitorPort: 65536}]",
		errors: "loadBalancerPools[0].monitorPort loadBalancerPools[0].port loadBalancerPools[0].uuid", unsound: "loadBalancerPools",
	},
	{
		text:   "interfaces: [{networkUUID: $UUID}]\nloadBalancerPools: [{uuid: $UUID, port: 80}, {uuid: $UUID, port: 80, monitorPort: 1}]",
		errors: "loadBalancerPools[1]", unsound: "loadBalancerPools",
	},
}

func TestVerdicts(t *testing.T) {
	for _, want := range verdicts {
		t.Run(want.text, func(t *testing.T) {
			result := parseYAML(t, minimal+want.text)
			assert.Equal(t, want.errors, fieldsOf(result.Errors), "errors: %s", result.Errors)
			assert.Equal(t, want.warnings, fieldsOf(result.Warnings), "warnings: %s", result.Warnings)
			assert.Equal(t, want.unsound, unsoundFields(result))
			assert.Equal(t, "flex-4-1", result.Spec.Flavor)
		})
	}
}

func TestNoSlipPutsAServerOnThePublicNetwork(t *testing.T) {
	slips := []string{
		"networkUUID: $UUID", "subnetUuid: $UUID", "subnet: x", "networks: [x]", "addresses: []", "type: Private",
		"networkInterfaces: []", "use_public_network: false", "usePrivateNetwork: true", "publicIP: false",
		"net: [{addresses: [{subnetUUID: $UUID}]}]", "ports: [{type: Private}]", "value: {interfaces: []}",
		"tokenSecret: {name: a, interfaces: [{networkUUID: $UUID}]}", "metadata: {interfaces: []}",
		"interfaces: []\nifaces: [x]", "interfaces: null\n'interfaces ': [x]",
	}
	const key = "interfaces"
	for i := range len(key) {
		slips = append(slips, key[:i]+key[i+1:]+": [x]", key[:i]+"x"+key[i+1:]+": [x]", key[:i+1]+key[i:]+": [x]")
		if i > 0 {
			slips = append(slips, key[:i-1]+key[i:i+1]+key[i-1:i]+key[i+1:]+": [x]")
		}
	}
	for _, slip := range slips {
		result := parseYAML(t, minimal+slip)
		assert.Contains(t, result.Errors.String(), "the server would be on the public network", slip)
		assert.False(t, result.Sound("interfaces"), slip)
	}
}

func TestOnlyExactlyPublicIsPublic(t *testing.T) {
	for text, want := range map[string]bool{"Public": true, "public": false, "PUBLIC": false, "Private": false, "": false} {
		assert.Equal(t, want, Interface{Type: text}.IsPublic(), text)
	}
}

func TestABadFieldHidesNoOther(t *testing.T) {
	full, err := json.Marshal(fullSpec())
	require.NoError(t, err)
	for i, name := range specFields {
		var fields map[string]any
		require.NoError(t, json.Unmarshal(full, &fields))
		fields[name] = [][]int{{1}}
		raw, err := json.Marshal(fields)
		require.NoError(t, err)

		result := Parse(&runtime.RawExtension{Raw: raw})
		assert.Equal(t, name, unsoundFields(result))
		assert.Len(t, result.Errors, 1, name)
		want := fullSpec()
		reflect.ValueOf(&want).Elem().Field(i).Set(reflect.ValueOf(result.Spec).Field(i))
		assert.Equal(t, want, result.Spec, name)
	}
}

func TestMessages(t *testing.T) {
	for text, want := range map[string]string{
		"flavour: a\nimage: 'custom:'": `flavor: is required (give a slug such as plus-16-4); image: has no slug after "custom:"`,
		minimal + "Image: other":       `image: is set twice with different values, as "Image" and as "image" (remove one of them)`,
		minimal + "interfacs: []":      `interfacs: unknown field; without interfaces the server would be on the public network (did you mean "interfaces"?)`,
	} {
		assert.Equal(t, want, parseYAML(t, text).Errors.String())
	}
	assert.Equal(t, `"a\nb": unknown field, ignored; flavour: unknown field, ignored (did you mean "flavor"?)`,
		parseYAML(t, "flavour: a\n\"a\\nb\": c").Warnings.String())
}

func TestMisplacedSecretsAreNotQuoted(t *testing.T) {
	for _, text := range []string{
		"token: MARKER", "tokenSecret: MARKER", "tokenSecret: {name: MARKER}", "userData: MARKER",
		"sshKeys: ['-----BEGIN OPENSSH PRIVATE KEY----- MARKER']",
	} {
		result := parseYAML(t, minimal+text)
		assert.NotEmpty(t, result.Errors, text)
		assert.NotContains(t, result.Errors.String()+result.Warnings.String(), "MARKER")
	}
}

func TestUnreadableValues(t *testing.T) {
	for raw, want := range map[string]string{
		"":            "has no value",
		"null":        "has no value",
		`{"flavor":`:  "is not valid JSON",
		`{} {}`:       "is not valid JSON",
		`"flavor: a"`: "must be an object, not a string",
		`[]`:          "must be an object, not a list",
		`{"a":"` + strings.Repeat("x", maxSize) + `"}`: "is larger than the limit of 64 KiB",
	} {
		result := Parse(&runtime.RawExtension{Raw: []byte(raw)})
		assert.Contains(t, result.Errors.String(), "providerSpec: "+want)
		assert.False(t, result.Sound("tokenSecret"))
	}
	assert.Contains(t, Parse(nil).Errors.String(), "has no value")
}

func TestProblemsTextIsStableAndBounded(t *testing.T) {
	var problems Problems
	for i := range 500 {
		problems = append(problems, Problem{Field: fmt.Sprintf("f%03d", i), Message: "ist ungültig"})
	}
	text := problems.String()
	assert.LessOrEqual(t, len(text), maxProblemsLength)
	assert.True(t, strings.HasSuffix(text, fmt.Sprintf("; and %d more", 500-strings.Count(text, "ungültig"))), text)
	slices.Reverse(problems)
	assert.Equal(t, text, problems.String())

	long := Problems{{Message: strings.Repeat("ü", 2000)}}.String()
	assert.LessOrEqual(t, len(long), maxProblemsLength)
	assert.True(t, utf8.ValidString(long))
	assert.Empty(t, Problems(nil).String())
}

func TestServerName(t *testing.T) {
	assert.Equal(t, "worker-1", Spec{}.ServerName("worker-1"))
	assert.Equal(t, "worker-1.example.net", Spec{BaseDomain: "example.net"}.ServerName("worker-1"))
}

func FuzzParse(f *testing.F) {
	for _, value := range savedSpecs(f) {
		f.Add(value.Raw)
	}
	for _, verdict := range verdicts {
		f.Add(rawSpec(f, minimal+verdict.text))
	}
	f.Add([]byte(strings.Repeat(`{"a":`, 5000) + "1" + strings.Repeat("}", 5000)))
	f.Add([]byte("{\"\xff\":1e999,\"zone\":1e999,\"\":[]}"))

	f.Fuzz(func(t *testing.T, raw []byte) {
		result := Parse(&runtime.RawExtension{Raw: raw})
		again := Parse(&runtime.RawExtension{Raw: raw})
		require.Equal(t, result.Spec, again.Spec)
		require.Equal(t, result.Errors, again.Errors)
		require.Equal(t, result.Warnings, again.Warnings)
		for _, text := range []string{result.Errors.String(), result.Warnings.String()} {
			require.LessOrEqual(t, len(text), maxProblemsLength)
			require.True(t, utf8.ValidString(text))
			require.NotContains(t, text, "\n")
		}
		if len(result.Errors) > 0 {
			return
		}
		clean, err := json.Marshal(result.Spec)
		require.NoError(t, err)
		if len(clean) <= maxSize {
			reread := Parse(&runtime.RawExtension{Raw: clean})
			require.Empty(t, reread.Errors)
			require.Equal(t, result.Spec, reread.Spec)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	value := savedSpecs(b)["worker-machineset.yaml"]
	b.ReportAllocs()
	for b.Loop() {
		Parse(value)
	}
}
