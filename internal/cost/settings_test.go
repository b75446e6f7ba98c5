package cost

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const cleanPrices = "currency: CHF\nper: hour\nvcpu: 0.02\nmemoryGB: 0.01\nflavors:\n  plus-32-8: 0.5\n"

func parseKey(key, text string) Settings {
	return Parse(&corev1.ConfigMap{Data: map[string]string{key: text}})
}

func TestTheSampleIsValidAndInNoRealCurrency(t *testing.T) {
	text, err := os.ReadFile("../../config/samples/cost.yaml")
	require.NoError(t, err)
	var sample corev1.ConfigMap
	require.NoError(t, yaml.UnmarshalStrict(text, &sample))
	assert.Equal(t, ConfigMapName, sample.Name)

	settings := Parse(&sample)
	require.Equal(t, map[string]error{"prices": nil, "quota": nil}, settings.Problems)
	assert.Equal(t, &Prices{
		Currency: "XTS", VCPU: 0.02, MemoryGB: 0.01, SSDGB: 0.0005,
		Flavors: map[string]float64{"plus-32-8": 0.5, "gpu2-128-16-1-200": 4},
	}, settings.Prices)
	assert.Equal(t, map[string]float64{
		"servers": 50, "vcpus": 400, "memory_gb": 1600, "gpus": 4, "ssd_gb": 10000, "bulk_gb": 20000,
		"floating_ips": 10, "load_balancers": 10,
	}, settings.Quota.Limits)
}

func TestPricesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := &Prices{Currency: "CHF", VCPU: 0.02, MemoryGB: 0.01, Flavors: map[string]float64{"plus-32-8": 0.5}}
	for name, text := range map[string]string{
		"clean":            cleanPrices,
		"Windows":          "\uFEFF" + strings.ReplaceAll(cleanPrices, "\n", "\r\n"),
		"no last newline":  strings.TrimSpace(cleanPrices),
		"upper case":       strings.ToUpper(cleanPrices),
		"lower case":       strings.ToLower(cleanPrices),
		"snake case":       strings.ReplaceAll(cleanPrices, "memoryGB", "memory_gb"),
		"nulls":            cleanPrices + "ssdGB:\n",
		"document markers": "---\n" + cleanPrices + "---\n# The end.\n",
		"JSON": `{"currency": "CHF", "per": "hour", "vcpu": "0.02", "memoryGB": 1e-2, "ssdGB": null,
			"flavors": {"plus-32-8": 0.50}}`,
		"by the day": "currency: CHF\nper: day\nvcpu: 0.48\nmemoryGB: 0.24\nflavors: {plus-32-8: 012}\n",
	} {
		settings := parseKey("Prices.yaml", text)
		assert.NoError(t, settings.Problems["prices"], name)
		assert.Equal(t, want, settings.Prices, name)
	}

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(cleanPrices))
	require.NoError(t, err)
	assert.Equal(t, want, Parse(&corev1.ConfigMap{BinaryData: map[string][]byte{"prices.yml": wide}}).Prices)
}

func TestAnAliasGivesTwoFlavorsOnePrice(t *testing.T) {
	prices := parseKey("prices", "currency: CHF\nper: hour\nflavors: {flex-4-12: &same 2, flex-41-2: *same}").Prices
	require.NotNil(t, prices)
	assert.Equal(t, map[string]float64{"flex-4-12": 2, "flex-41-2": 2}, prices.Flavors)
}

func TestAKeyThatSetsNothingIsNoError(t *testing.T) {
	for _, text := range []string{"", "\n", "# per: hour\n", "null", "{}"} {
		for _, key := range []string{"prices", "quota"} {
			assert.Equal(t, Settings{Problems: map[string]error{key: nil}}, parseKey(key, text), "%q", text)
		}
	}
}

func TestAMistakeIsNamedAndNothingOfItsKeyIsUsed(t *testing.T) {
	const hourly = "per: hour\ncurrency: CHF\n"
	for _, c := range []struct{ key, text, want string }{
		{"prices", "vcpu: 1", `add "per: hour" or "per: day"`},
		{"prices", "per: month\nvcpu: 1", `line 1: per: expected hour or day, not "month"`},
		{"prices", hourly + "vcpu: 0,02", `line 3: vcpu: expected a price such as 1.25, with a decimal point`},
		{"prices", hourly + "vcpu: CHF 1.10", `no currency, not "CHF 1.10"`},
		{"prices", hourly + "vcpu: -1", `not "-1"`},
		{"prices", hourly + "vcpu: .inf", `not ".inf"`},
		{"prices", hourly + "vcpu: NaN", `not "NaN"`},
		{"prices", hourly + "vcpu: 1e999", `not "1e999"`},
		{"prices", hourly + "vcpu: [1]", "not a list or mapping"},
		{"prices", hourly + "vcpu: 1\nVCPU: 2", "line 4: VCPU: already given on line 3"},
		{"prices", hourly + "vcpu: 1\nmemory: 2", "line 4: memory: unknown field; the fields are currency, per,"},
		{"prices", "per: hour\ncurrency: Fr.", "line 2: currency: expected a code of three letters"},
		{"prices", hourly + "flavors: {flex-4-1: 1,10}", `line 3: 10: expected a price`},
		{"prices", hourly + "flavors:\n- flex-4-1: 1", `line 4: expected lines of the form "name: value"`},
		{"prices", hourly + "flavors: &self {flex-4-1: *self}", "not a list or mapping"},
		{"prices", hourly + "ssdGB: 1", "no server has a price"},
		{"prices", hourly + "vcpu: 1\n---\nmemoryGB: 1", "line 4: a second document"},
		{"prices", hourly + "flavors:\n\tflex-4-1: 1", "not valid YAML: line 4"},
		{"prices", "per: hour\ncurrency:\nflavors: {flex-4-1: 1}", "the currency is missing"},
		{"prices", hourly + "vcpu:\nmemoryGB: 1", "vcpu and memoryGB go together"},
		{"prices", hourly + "vcpu: 0\nmemoryGB: 0", "no server has a price"},
		{"quota", "servers=50", `line 1: expected lines of the form "name: value"`},
		{"quota", "servers: 5\nssdGB: 2 TB", `line 2: ssdGB: expected a whole number such as 2000, with no unit`},
		{"quota", "ssdGB: 1.000", `not "1.000"`},
		{"quota", "ssdGB: 1'000", `not "1'000"`},
		{"quota", "servers: -1", `not "-1"`},
		{"quota", "servers: 5\ntokenSecret: {name: a}", "line 2: tokenSecret: expected the name of a Secret"},
		{"quota", "tokenSecret: a", "no resource has a limit"},
	} {
		settings := parseKey(c.key, c.text)
		assert.ErrorContains(t, settings.Problems[c.key], c.want, c.text)
		assert.ErrorContains(t, settings.Problems[c.key], "key "+c.key+" of ConfigMap "+ConfigMapName)
		assert.Nil(t, settings.Prices, c.text)
		assert.Nil(t, settings.Quota, c.text)
	}
}

func TestAnUnknownOrRepeatedKeyLeavesTheOthersInUse(t *testing.T) {
	settings := Parse(&corev1.ConfigMap{Data: map[string]string{
		"prices": cleanPrices, "prices.yaml": cleanPrices, "quotas": "servers: 1", "quota": "servers: 64.0",
	}})
	assert.ErrorContains(t, settings.Problems["prices"], "prices.yaml is there too")
	assert.Nil(t, settings.Prices)
	assert.ErrorContains(t, settings.Problems["other"], "key quotas of")
	assert.Equal(t, &Quota{Limits: map[string]float64{"servers": 64}}, settings.Quota)
}
