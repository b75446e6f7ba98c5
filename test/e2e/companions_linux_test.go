package e2e

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// BenchmarkCompanionsMemory takes the second target through upgrades, beside 50 MiB of ConfigMaps that are not its own.
func BenchmarkCompanionsMemory(b *testing.B) {
	// The heap limit is the one that the provider derives from a container of 64 MiB.
	s := scenario.New(b, scenario.WithoutRaceDetector(), scenario.WithProviderStopped(),
		scenario.WithEnv("GOMEMLIMIT=35MiB"))
	for i := range 100 {
		s.Create(&corev1.ConfigMap{ObjectMeta: s.Meta(fmt.Sprint("other-", i)), Data: map[string]string{"data": strings.Repeat("x", 512<<10)}})
	}
	s.StartProvider(companionsTarget, "-leader-elect=true", "-zap-log-level=info")
	upgrade := func(tag string) {
		companionsPublish(s, map[string]string{"images.json": companionsImageList(tag)})
		companionsWait(s, tag)
		s.Metrics()
	}
	process, err := procfs.NewProc(s.Provider.PID())
	require.NoError(b, err)
	upgrade(":first")
	companionsReclaimText(b, process)
	for i := 0; b.Loop(); i++ {
		upgrade(fmt.Sprint(":", i))
	}
	status, err := process.NewStatus()
	require.NoError(b, err)
	b.ReportMetric(float64(status.VmHWM)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(status.VmRSS)/(1<<20), "working-MiB")
	b.ReportMetric(float64(status.RssAnon)/(1<<20), "anonymous-MiB")
}

// companionsReclaimText has the kernel take back the program's clean pages, as it does at a container's
// limit. What is resident afterwards is what the work needs. It takes CAP_SYS_NICE.
func companionsReclaimText(b *testing.B, process procfs.Proc) {
	mappings, err := process.ProcMaps()
	require.NoError(b, err)
	handle, err := unix.PidfdOpen(process.PID, 0)
	require.NoError(b, err)
	defer unix.Close(handle)
	for _, mapping := range mappings {
		if strings.HasSuffix(mapping.Pathname, cluster.ProviderName) && !mapping.Perms.Write {
			span := [2]uintptr{mapping.StartAddr, mapping.EndAddr - mapping.StartAddr}
			_, _, failure := unix.Syscall6(unix.SYS_PROCESS_MADVISE, uintptr(handle), uintptr(unsafe.Pointer(&span)), 1, unix.MADV_PAGEOUT, 0, 0)
			require.Zero(b, failure, "process_madvise: %v", failure)
		}
	}
}
