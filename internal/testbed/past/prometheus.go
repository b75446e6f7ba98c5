package past

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// Serve loads samples in the OpenMetrics format into a real Prometheus, and returns its URL. A sample counts
// for an hour.
func Serve(t testing.TB, samples string) string {
	t.Helper()
	promtool, err := cluster.Tool("promtool")
	require.NoError(t, err)
	prometheus, err := cluster.Tool("prometheus")
	require.NoError(t, err)
	processes, err := cluster.StartEmpty()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, processes.Stop()) })

	file, data := filepath.Join(processes.Dir, "samples"), filepath.Join(processes.Dir, "data")
	require.NoError(t, os.WriteFile(file, []byte(samples+"# EOF\n"), 0o600))
	output, err := exec.CommandContext(t.Context(), promtool,
		"tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", file, data).CombinedOutput()
	require.NoError(t, err, "%s", output)

	address, err := processes.FreeAddress()
	require.NoError(t, err)
	process, err := processes.StartProcess(prometheus, []string{
		"--config.file=" + os.DevNull, "--web.listen-address=" + address, "--storage.tsdb.path=" + data,
		"--storage.tsdb.retention.time=100y", "--query.lookback-delta=1h",
	}, nil)
	require.NoError(t, err)
	require.NoError(t, process.WaitServing(t.Context(), "http://"+address+"/-/ready"))
	return "http://" + address
}
