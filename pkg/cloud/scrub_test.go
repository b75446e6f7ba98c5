package cloud_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/google/go-jsonnet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// The planted secrets. No piece of the second between its separators is long enough to count as an echo.
const (
	plantedCA   = "MIIDq7Zx0vKpLw93RtYb5NcEe1Hs"
	separated   = "k9x/Qe2<w7Z>\"pä4&j8v\nTz5"
	plainWord   = "sunflower"
	apiWord     = "maintenance"
	apiPhrase   = "private storage quota without limit"
	machineName = "worker-x7k2p"
	unitScript  = `# Wait until the network interfaces have an address.
# The default gateway is not available before that.
# The hostname must be a valid name in the subnet of the server, and the volume is required for the image.`
)

// ignition renders the example MachineSet's template, and adds what clusters commonly add to it.
func ignition(t *testing.T) string {
	manifests, err := os.ReadFile("../../test/testdata/specs/worker-machineset.yaml")
	require.NoError(t, err)
	var template struct {
		StringData map[string]string `json:"stringData"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(strings.Split(string(manifests), "\n---\n")[2]), &template))

	vm := jsonnet.MakeVM()
	vm.SetTraceOut(&strings.Builder{})
	vm.ExtCode("context", fmt.Sprintf(`{
		machine: {metadata: {name: %q}}, data: {ignitionHost: %q, ignitionCA: %q},
		secrets: [{metadata: {name: "wait"}, data: {content: std.base64(%q)}}]}`,
		machineName, template.StringData["ignitionHost"], plantedCA, unitScript))
	vm.StringOutput = true
	rendered, err := vm.EvaluateAnonymousSnippet("userData", fmt.Sprintf(`std.manifestJsonMinified((%s) + {
		systemd: {units: [{name: "wait.service", contents: %q}]},
		passwd: {users: [{name: %q, passwordHash: p} for p in [%q, %q, %q, %q]]}})`,
		template.StringData["userData"], unitScript, machineName, separated, plainWord, apiWord, apiPhrase))
	require.NoError(t, err)
	return strings.TrimSpace(rendered)
}

// refusal returns what shows of a refusal that has the message for the field.
func (w *world) refusal(t *testing.T, userData, field, message string) string {
	body, err := json.Marshal(map[string]string{field: message})
	require.NoError(t, err)
	w.sim.Inject(cloudsim.Fault{Status: 400, Body: string(body)}.Once())
	_, err = w.project.CreateServer(t.Context(), cloud.ServerRequest{
		Name: machineName + ".heron.example.net", Flavor: cloudsim.ExampleFlavor, Image: cloudsim.ExampleImage,
		UserData: userData, Interfaces: []cloud.InterfaceRequest{{Network: cloudsim.ExampleNetworkUUID}},
	})
	require.Error(t, err)
	return strings.TrimPrefix(err.Error(), "POST /v1/servers: HTTP 400: ")
}

func TestARefusalKeepsTheWordsThatItSharesWithTheUserData(t *testing.T) {
	w, userData := newWorld(t), ignition(t)
	for _, refusal := range []string{
		"interfaces: No free IP left in the subnet.",
		`interfaces.addresses: The field "interfaces" needs a default gateway.`,
		"interfaces.network: Object with UUID " + cloudsim.ExampleNetworkUUID + " does not exist.",
		"name: Must be a valid hostname.",
		`name: "worker-x7k2p.heron.example.net" is already taken.`,
		"image: The image is not available in zone lpg1.",
		"ssh_keys: This field is required.",
		"volume_size_gb: The storage quota of 500 GB is exceeded.",
		"user_data: The contents are no valid Ignition config, or the version is unsupported.",
		"flavor: Hypervisors are overcommitted, see https://help.invalid/documentation/servers/placement",
	} {
		field, message, _ := strings.Cut(refusal, ": ")
		assert.Equal(t, refusal, w.refusal(t, userData, field, message))
	}
}

func TestAnEchoIsMaskedInEveryFormAndTheReasonStays(t *testing.T) {
	w, userData := newWorld(t), ignition(t)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	inJSON := func(text string) string {
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		return strings.Trim(string(quoted), `"`)
	}
	var codePoints strings.Builder
	for _, r := range plainWord {
		fmt.Fprintf(&codePoints, `\u%04x`, r)
	}
	for name, echo := range map[string]string{
		"an embedded file":          encode(plantedCA),
		"an embedded file, decoded": plantedCA,
		"a part of it":              plantedCA[9:17],
		"in upper case":             strings.ToUpper(plantedCA),
		"in hexadecimal":            hex.EncodeToString([]byte(plantedCA)),
		"wrapped":                   plantedCA[:6] + "\n  " + plantedCA[6:12],
		"a Secret's host name":      "int.heron.example.net",
		"separated":                 separated,
		"as JSON":                   inJSON(separated),
		"as JSON twice":             inJSON(inJSON(separated)),
		"as ASCII":                  strings.Trim(fmt.Sprintf("%+q", separated), `"`),
		"in a URL":                  url.QueryEscape(separated),
		"in a URL twice":            url.QueryEscape(url.QueryEscape(separated)),
		"as HTML":                   html.EscapeString(separated),
		"a dictionary word":         plainWord,
		"as code points":            codePoints.String(),
		"in short base64":           encode(plainWord),
		"a phrase of the API's":     apiPhrase,
		"the token":                 token,
		"a part of the token":       token[4:12],
		"the token in base64":       encode(token),
	} {
		assert.Regexp(t, `^user_data: Cannot parse: \[withheld\]( is)? not valid\.$`,
			w.refusal(t, userData, "user_data", "Cannot parse: "+echo+" is not valid."), name)
	}
	assert.Equal(t, `"[withheld] is not a valid choice.`,
		w.refusal(t, userData, "detail", `"`+apiWord+`" is not a valid choice.`))
}

func TestNoCutOfTheUserDataShowsASecret(t *testing.T) {
	w, userData := newWorld(t), ignition(t)
	secrets := []string{
		base64.StdEncoding.EncodeToString([]byte(plantedCA)), "api-int.heron", plainWord, apiWord, "w7Z", "j8v",
	}
	for start := 0; start+40 <= len(userData); start += 7 {
		for _, cut := range []string{userData[start : start+40], userData[start:]} {
			shown := w.refusal(t, userData, "user_data", "Cannot parse "+cut)
			require.Contains(t, shown, "Cannot parse")
			for _, secret := range secrets {
				require.NotContains(t, shown, secret[:min(len(secret), 9)], "of %q", cut)
			}
		}
	}
}

func TestNothingUnknownShowsAfterAnEcho(t *testing.T) {
	w := newWorld(t)
	assert.Equal(
		t,
		"Cannot parse [withheld] in the user data",
		w.refusal(
			t,
			`{"a":"`+plantedCA+`","pin":"4711"}`,
			"detail",
			"Cannot parse "+plantedCA+" ... 4711 in the user data",
		),
	)
}
