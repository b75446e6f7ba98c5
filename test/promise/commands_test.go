package promise

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// walkJSON calls visit for each value that is neither an object nor an array, with a path such as ".pools[].uuid".
func walkJSON(path string, value any, visit func(path string, leaf any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			walkJSON(path+"."+uuid.ReplaceAllString(key, "*"), inner, visit)
		}
	case []any:
		for _, inner := range value {
			walkJSON(path+"[]", inner, visit)
		}
	default:
		visit(path, value)
	}
}

// addJSON adds the keys of a document, each with the type of its value.
func (f facts) addJSON(t testing.TB, subject string, text []byte) {
	t.Helper()
	var document any
	require.NoError(t, json.Unmarshal(text, &document), "%s: %s", subject, text)
	walkJSON("", document, func(path string, leaf any) {
		if leaf == nil {
			f.add(subject, path)
		} else {
			f.add(subject, path, strings.Replace(fmt.Sprintf("%T", leaf), "float64", "number", 1))
		}
	})
}

func TestAChangedKeyInADocumentIsNoticed(t *testing.T) {
	read := func(text string) facts {
		seen := facts{}
		seen.addJSON(t, "status", []byte(text))
		return seen
	}
	requireNoticed(t, read, `{"machines": [{"createdAt": "now", "port": 443}], "saved": null}`, map[string]string{
		"machines": "items", "createdAt": "CreatedAt", "443": `"443"`, "saved": "spared",
	})
}

// runPlugin returns the standard output of a command that may have findings.
func runPlugin(s *scenario.Scenario, args ...string) []byte {
	s.T.Helper()
	kubeconfig, err := s.Cluster.WriteKubeconfig(s.Cluster.Config, s.Namespace)
	require.NoError(s.T, err)
	command := exec.CommandContext(s.Ctx, binaryOf(s, pluginName), append(args, "-n", s.Namespace)...)
	command.Env = []string{"CLOUDSCALE_API_URL=" + s.Cloud.URL(), "KUBECONFIG=" + kubeconfig, "HOME=" + s.T.TempDir()}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		require.Equal(s.T, 1, exit.ExitCode(), "%v: %s", args, exit.Stderr)
	} else {
		require.NoError(s.T, err)
	}
	return output
}

func emptyPrometheus(s *scenario.Scenario) (url string) {
	binary, err := cluster.Tool("prometheus")
	require.NoError(s.T, err)
	address, err := s.Cluster.FreeAddress()
	require.NoError(s.T, err)
	process, err := s.Cluster.StartProcess(binary, []string{
		"--config.file=" + os.DevNull, "--web.listen-address=" + address, "--storage.tsdb.path=" + s.T.TempDir(),
	}, nil)
	require.NoError(s.T, err)
	s.T.Cleanup(process.Kill)
	require.NoError(s.T, process.WaitServing(s.Ctx, "http://"+address+"/-/ready"))
	return "http://" + address
}

// The types list every key. This shows that the commands print those types, and pins what has none of its own.
func TestCommandsPrintTheirKeys(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := newPool(s)
	s.NewMachineSet("infra", 1, servesPool(pool))
	machine := s.WaitRunning("infra", 1)[0]
	s.WaitCondition(machine, "LoadBalancerPoolsJoined", corev1.ConditionTrue, "")
	s.Project.SetFlavor(s.Server(machine).UUID, "plus-32-8")
	s.Project.SetStatus(s.Server(machine).UUID, cloudsim.StatusStopped)
	s.WaitCondition(machine, "ServerRunning", corev1.ConditionFalse, "ServerNotRunning")
	s.WaitEvent(machine, "ServerNotRunning")
	s.StopProvider()

	orphan := s.SeedServer("orphan", cloudsim.ServerSeed{})
	s.Project.AddMember(pool, cloudsim.MemberSeed{
		Address: orphan.PrivateAddresses()[0], ProtocolPort: 443, Tags: orphan.Tags,
	})
	s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("legacy") + "." + scenario.BaseDomain})
	scenario.WaitFor(s, s.Name("legacy"), "join", cluster.NodeReady)
	manifest := filepath.Join(t.TempDir(), "machine.yaml")
	require.NoError(t, os.WriteFile(manifest, []byte(misspeltMachine), 0o600))
	adopt := []string{
		"adopt", "legacy*", "--machineset=legacy", "--token-secret=" + scenario.TokenSecret,
		"--user-data-secret=" + scenario.UserDataSecret,
	}

	seen := facts{}
	seen.addJSON(t, "schema", runPlugin(s, "schema"))
	for _, args := range [][]string{
		{"status"}, {"explain", machine}, {"doctor"}, {"orphans"}, {"validate", manifest}, append(adopt, "--dry-run"),
		{"report", "--prometheus", emptyPrometheus(s), "--since=1h", "--price-vcpu-hour=0.02"},
	} {
		seen.addJSON(t, args[0], runPlugin(s, append(args, "-o", "json")...))
	}
	seen.addJSON(t, "adopt --yes", runPlugin(s, append(adopt, "--yes", "-o", "json")...))
	golden("json-output").require(t, seen)
}

const misspeltMachine = `
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: app}
spec: {providerSpec: {value: {flavour: flex-8-2}}}
`
