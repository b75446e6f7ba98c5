package validate

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

const (
	set = `apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {set: app}
  template:
    metadata:
      labels: {set: app, machine.openshift.io/cluster-api-cluster: heron}
    spec:
      providerSpec:
        value:
          flavor: flex-16-4
          image: custom:rhcos
          useIPV6: no
          userDataSecret: {name: ignition}
`
	secret = `apiVersion: v1
kind: Secret
metadata: {name: ignition}
stringData:
  password: hunter2
  userData: |
    local c = std.extVar('context');
    { name: c.machine.metadata.name, uid: c.machine.metadata.uid }
`
	value = "spec.template.spec.providerSpec.value."
)

func check(stdin string, paths ...string) (Result, error) {
	return Run(context.Background(), Options{Paths: paths, Stdin: strings.NewReader(stdin), Namespace: "machines", Progress: console.NewProgress(io.Discard)})
}

func findingsOf(t *testing.T, text string) []string {
	t.Helper()
	result, err := check(text, "-")
	require.NoError(t, err)
	require.NotContains(t, fmt.Sprint(result), "hunter2")
	var findings []string
	for _, finding := range result.Findings {
		require.NotEmpty(t, finding.Suggestion)
		findings = append(findings, strings.TrimSpace(fmt.Sprintf("%s %d %s", finding.Severity, finding.Line, finding.Field)))
	}
	return findings
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	faulty := set + "          rootVolumeSizeGB: 5\n"
	clean := secret + "---\n" + faulty
	asJSON := func(text string) string {
		converted, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		return string(converted)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)

	for name, saved := range map[string]struct {
		text string
		line int
	}{
		"clean":                {clean, 28},
		"CRLF":                 {strings.ReplaceAll(clean, "\n", "\r\n"), 28},
		"CR":                   {strings.ReplaceAll(clean, "\n", "\r"), 28},
		"byte-order mark":      {"\uFEFF" + clean, 28},
		"UTF-16":               {utf16, 28},
		"no last newline":      {strings.TrimSpace(clean), 28},
		"comments":             {"# top\n" + secret + "--- # next\n# kind: Machine\n" + faulty, 30},
		"empty documents":      {"---\n---\n\n---\n" + secret + "---\n# nothing\n---\n" + faulty + "---\n", 34},
		"end markers":          {secret + "...\n---\n" + faulty + "...\n# end\n", 29},
		"other kinds":          {clean + "---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineSet\n---\n- a list\n---\ntext\n", 28},
		"JSON List":            {"\uFEFF" + `{"kind": "List", "items": [` + asJSON(secret) + ",\r\n\t" + asJSON(faulty) + "]}", 2},
		"JSON values in a row": {asJSON(secret) + "\n\n" + asJSON(faulty), 3},
		"YAML List":            {"kind: List\nitems:\n- " + asJSON(secret) + "\n- " + strings.ReplaceAll(faulty, "\n", "\n  "), 22},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := check(saved.text, "-")
			require.NoError(t, err)
			require.Equal(t, Result{Files: 1, MachineSets: 1, Rendered: 1, Errors: 1, Findings: []Finding{{
				Severity: Error, File: "<stdin>", Line: saved.line, Object: "MachineSet/app", Field: value + "rootVolumeSizeGB",
				Message: "must be at least 10, not 5", Suggestion: "correct or remove it; `oc cloudscale schema` describes the field",
			}}}, result)
		})
	}
}

func TestFaultsAreNamedWithLineAndField(t *testing.T) {
	edit := func(text, from, to string) string {
		require.Contains(t, text, from)
		return strings.Replace(text, from, to, 1)
	}
	withSecret := func(from, to string) string { return set + "---\n" + edit(secret, from, to) }
	const broken = "error c.data.password + "
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"misspelt field":       {set + "          zoone: lpg1\n", []string{"warning 19 " + value + "zoone"}},
		"field in other case":  {edit(set, "flavor:", "Flavor:"), nil},
		"misspelt outer field": {edit(set, "replicas:", "Replicas:"), []string{"warning 6 spec.Replicas"}},
		"quoted number":        {edit(set, "replicas: 2", `replicas: "2"`), []string{"error 6 spec.replicas"}},
		"selector":             {edit(set, "{set: app}", "{set: other}"), []string{"error 7 spec.selector"}},
		"no cluster label":     {edit(set, ", machine.openshift.io/cluster-api-cluster: heron", ""), []string{"error 11 spec.template.metadata.labels"}},
		"control plane":        {edit(set, ": heron", ": heron, machine.openshift.io/cluster-api-machine-role: master"), []string{"warning 9 spec.template"}},
		"kind in other case":   {edit(set, "kind: MachineSet", "kind: machineset"), []string{"error 2 kind"}},
		"other version":        {edit(set, "v1beta1", "v1"), []string{"error 1 apiVersion"}},
		"no name":              {edit(set, "name: app", "name:"), []string{"error 4 metadata.name"}},
		"forgotten separator":  {set + secret, []string{"error 19 apiVersion", "error 20 kind", "error 21 metadata"}},
		"syntax, then a fault": {secret + "---\na: b\n\tc: d\n---\n" + edit(set, "flex-16-4", ""), []string{"error 11", "error 27 " + value + "flavor"}},
		"unknown anchor":       {edit(secret, "hunter2", "*hunter2"), []string{"error 1"}},
		"comment above JSON":   {"// exported\n" + `{"apiVersion":"machine.openshift.io/v1beta1","kind":"Machine"}`, []string{"error 1"}},
		"text after ---":       {set + "---hunter2\n", []string{"error 1"}},
		"template fails":       {withSecret("{ name", broken+"{ name"), []string{"error 18 " + value + "userDataSecret"}},
		"key in other case":    {withSecret("userData:", "userdata:"), []string{"error 18 " + value + "userDataSecret"}},
		"not base64":           {withSecret("stringData:", "data:"), []string{"error 18 " + value + "userDataSecret"}},
		"encrypted Secret":     {withSecret("stringData:", "sops: {}\ndata:"), nil},
		"other namespace":      {withSecret("{name: ignition}\nstringData:", "{name: ignition, namespace: other}\ndata:"), nil},
		"selected Secret absent": {
			set + "          userDataSecretSelector: {matchLabels: {a: b}}\n---\n" + edit(secret, "c.machine.metadata.uid", "c.secrets[0]"),
			[]string{"warning 18 " + value + "userDataSecret"},
		},
		"selected Secret present": {
			set + "          userDataSecretSelector: {matchLabels: {a: b}}\n---\nkind: Secret\nmetadata: {name: more, labels: {a: b}}\n---\n" + edit(secret, "c.machine.metadata.uid", "c.secrets[0]"),
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, findingsOf(t, c.text)) })
	}
}

func TestAnObjectWithNoSeparatorAboveItIsNotSilentlySkipped(t *testing.T) {
	const configMap = `{"kind": "ConfigMap"}` + "\n"
	for name, text := range map[string]string{
		"YAML after JSON":            configMap + set,
		"JSON values with a comment": configMap + "# next\n" + configMap,
		"after an end marker":        secret + "...\n" + set,
		"after an indented object":   "  kind: ConfigMap\n" + set,
	} {
		t.Run(name, func(t *testing.T) {
			result, err := check(text, "-")
			require.NoError(t, err)
			require.Equal(t, 1, result.Errors)
			require.Contains(t, result.Findings[0].Message, "more text follows")
		})
	}
}

func TestLeftoversOfPastingAreNamed(t *testing.T) {
	for suggestion, text := range map[string]string{
		"line 6 has a no-break space": strings.Replace(set, "replicas: ", "replicas:\u00a0", 1),
		"remove the ``` lines":        "```yaml\n" + set + "```\n",
	} {
		result, err := check(text, "-")
		require.NoError(t, err)
		require.Len(t, result.Findings, 1)
		require.Contains(t, result.Findings[0].Suggestion, suggestion)
	}
}

func TestEachClusterOfARepositoryGetsItsOwnSecret(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"good/set.yaml": set, "good/secrets/ignition.YML": secret,
		"bad/set.yaml": set, "bad/secrets/ignition.yaml": strings.Replace(secret, "local", "lokal", 1),
		".git/config.yaml": "{", "README.md": "{",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	result, err := check("", root, filepath.Join(root, "good", "set.yaml"))
	require.NoError(t, err)
	require.Equal(t, []int{4, 2, 1, 1}, []int{result.Files, result.MachineSets, result.Rendered, result.Errors})
	require.Equal(t, filepath.Join(root, "bad", "set.yaml"), result.Findings[0].File)
}

func TestInputThatCannotBeChecked(t *testing.T) {
	_, err := check("# nothing\n---\n", "-")
	require.ErrorContains(t, err, "no object at all")
	_, err = check("", filepath.Join(t.TempDir(), "absent.yaml"))
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = check(strings.Repeat("#", maxFileSize+1), "-")
	require.ErrorContains(t, err, "limit of 32 MiB")
}

func TestShippedSamplesAreClean(t *testing.T) {
	result, err := check("", "../../../../config/samples")
	require.NoError(t, err)
	require.Empty(t, result.Findings)
	require.Positive(t, result.Rendered)
}

func TestAServerNameThatMayBeRefusedIsAWarning(t *testing.T) {
	long := set + "          baseDomain: " + strings.Repeat("a", 50) + ".net\n"
	require.Equal(t, []string{"warning 4 metadata.name"}, findingsOf(t, long+"---\n"+secret))
}
