package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// BenchmarkCompanionsMemory takes the second target through upgrades, beside 50 MiB of ConfigMaps that are not its own.
func BenchmarkCompanionsMemory(b *testing.B) {
	// The heap limit is the one that the provider derives from a container of 64 MiB.
	s := scenario.New(b, scenario.WithProviderStopped(), scenario.WithEnv("GOMEMLIMIT=35MiB"))
	for i := range 100 {
		s.Create(&corev1.ConfigMap{ObjectMeta: s.Meta(fmt.Sprint("other-", i)), Data: map[string]string{"data": strings.Repeat("x", 512<<10)}})
	}
	s.StartProvider(companionsTarget, "-leader-elect=true", "-zap-log-level=info")
	for i := 0; b.Loop(); i++ {
		tag := fmt.Sprint(":", i)
		companionsPublish(s, map[string]string{"images.json": companionsImageList(tag)})
		companionsWait(s, tag)
		s.Metrics()
	}
	process, err := procfs.NewProc(s.Provider.PID())
	require.NoError(b, err)
	status, err := process.NewStatus()
	require.NoError(b, err)
	b.ReportMetric(float64(status.VmHWM)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(status.RssAnon)/(1<<20), "anonymous-MiB")
}
