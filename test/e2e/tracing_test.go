package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	strictjson "sigs.k8s.io/json"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/collector"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// logKeys are an interface: people's queries name them.
var logKeys = []string{
	"ts", "level", "msg", "error", "logger", "controller", "reconcileID",
	"namespace", "machine", "machineset", "event", "trace_id",
}

func TestATraceSurvivesACrashAndJoinsTheLog(t *testing.T) {
	t.Parallel()
	c := collector.Start(t, nil)
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-zap-devel=false"),
		scenario.WithEnv("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+c.GRPC, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"))
	s.Cloud.Inject(cloudsim.Fault{EchoRequest: true}.On("POST /v1/servers").Once())
	s.NewMachineSet("app", 1)
	name := s.WaitMachines("app", 1, scenario.Provisioned)[0]
	trace := strings.ReplaceAll(string(s.Machine(name).UID), "-", "")
	c.Wait("server_start")

	s.RestartProvider()
	s.Kubelets.RunOn(nil)
	provision := c.Wait("provision")
	s.Scale("app", 0)
	s.WaitGone(name)
	deletion := c.Wait("delete")
	require.Zero(t, s.StopProvider())

	spans := c.Spans()
	for _, span := range spans {
		assert.Equal(t, trace, span.Trace, span.Name)
		assert.Equal(t, "app", span.Attributes["machineset.name"], span.Name)
	}
	assert.Subset(t, spans.Under(provision).Names(),
		[]string{"waiting_to_create", "actuator.Create", "create_call", "server_start", "node_join"})
	assert.Subset(t, spans.Under(deletion).Names(), []string{"drain", "cloud_delete"})
	assert.Len(t, spans.Named("POST /v1/servers"), 2)
	s.AssertNoSecret("a span", c.Text())

	misconfigured := s.NewProvider(cluster.ProviderOptions{Env: []string{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=udp"}})
	s.Start(misconfigured)
	misconfigured.Kill()
	assert.Contains(t, misconfigured.Logs(), `"Tracing is off","error":"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL must be`)

	assertLogKeys(t, s.Provider.Logs()+misconfigured.Logs(), trace)
}

func assertLogKeys(t *testing.T, log, trace string) {
	assert.ElementsMatch(t, logKeys, documentedLogKeys(t))
	written := map[string]bool{}
	for _, line := range jsonLines(t, log) {
		assert.Subset(t, slices.Collect(maps.Keys(line)), []string{"ts", "level", "msg"})
		for key, value := range line {
			written[key] = true
			assert.True(t, value[0] == '"' || !slices.Contains(logKeys, key), "%s is no text in %s", key, line)
		}
		if line["machine"] != nil {
			assert.JSONEq(t, `"`+trace+`"`, string(line["trace_id"]))
		}
	}
	for _, key := range logKeys {
		assert.True(t, written[key], "no line has the key %s", key)
	}
}

// jsonLines fails on a line that is not a JSON object, or has a key twice.
func jsonLines(t *testing.T, log string) []map[string]json.RawMessage {
	var lines []map[string]json.RawMessage
	for text := range strings.Lines(log) {
		var line map[string]json.RawMessage
		duplicates, err := strictjson.UnmarshalStrict([]byte(text), &line)
		require.NoError(t, err, text)
		require.Empty(t, duplicates, text)
		lines = append(lines, line)
	}
	return lines
}

func documentedLogKeys(t *testing.T) []string {
	path, err := cluster.RepoPath("docs", "guides", "tracing.md")
	require.NoError(t, err)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "| Key |")
	table, _, _ = strings.Cut(table, "\n\n")
	var keys []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|").FindAllStringSubmatch(table, -1) {
		keys = append(keys, strings.Split(row[1], "`, `")...)
	}
	return keys
}
