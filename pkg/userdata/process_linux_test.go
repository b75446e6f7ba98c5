package userdata

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Fields of /proc/PID/stat, counted from the one after the name.
const statState, statParent, statUserTicks = 0, 1, 11

// stat returns "" if the process is gone.
func stat(pid, field int) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if err != nil || field >= len(fields) {
		return ""
	}
	return fields[field]
}

func ticksUsed(pid int) int {
	ticks, _ := strconv.Atoi(stat(pid, statUserTicks))
	return ticks
}

func children(parent int) []int {
	var pids []int
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if stat(pid, statParent) == strconv.Itoa(parent) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func onlyChild(t *testing.T, parent int) int {
	t.Helper()
	pids := children(parent)
	require.Len(t, pids, 1)
	return pids[0]
}

func TestOneChildServesEveryRenderUntilClose(t *testing.T) {
	r := newRenderer(t)
	require.Empty(t, children(os.Getpid()))
	mustRender(t, r, input("a", nameTemplate))
	child := onlyChild(t, os.Getpid())
	mustFail(t, r, input("b", "error 'no'"))
	mustRender(t, r, input("c", nameTemplate))
	assert.Equal(t, child, onlyChild(t, os.Getpid()))
	r.Close()
	assert.Empty(t, children(os.Getpid()))
}

func TestTheChildInheritsNoEnvironment(t *testing.T) {
	t.Setenv("CLOUDSCALE_API_TOKEN", marker)
	mustRender(t, newRenderer(t), input("m", nameTemplate))
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", onlyChild(t, os.Getpid())))
	require.NoError(t, err)
	assert.Contains(t, string(environment), "GOMAXPROCS=1")
	assert.NotContains(t, string(environment), marker)
}

func TestAKilledChildIsReplaced(t *testing.T) {
	r := newRenderer(t)
	mustRender(t, r, input("a", nameTemplate))
	require.NoError(t, syscall.Kill(onlyChild(t, os.Getpid()), syscall.SIGKILL))
	assert.Equal(t, `{"name":"b"}`, mustRender(t, r, input("b", nameTemplate)))
}

func TestAnIdleChildStops(t *testing.T) {
	r := newRenderer(t)
	r.idleTime = time.Millisecond
	mustRender(t, r, input("a", nameTemplate))
	require.Eventually(t, func() bool { return len(children(os.Getpid())) == 0 }, deadline, poll)
	assert.Equal(t, `{"name":"b"}`, mustRender(t, r, input("b", nameTemplate)))
}

func TestABusyChildDiesWithItsParent(t *testing.T) {
	const asParent = "USERDATA_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		r := newRenderer(t)
		mustRender(t, r, input("m", nameTemplate))
		startEndless(t.Context(), t, r)
		fmt.Println("rendering")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	parent := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1")
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "rendering\n", line)
	child := onlyChild(t, parent.Process.Pid)
	before := ticksUsed(child)
	require.Eventually(t, func() bool { return ticksUsed(child) > before+5 }, deadline, poll)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.Eventually(t, func() bool {
		state := stat(child, statState)
		return state == "" || state == "Z"
	}, deadline, poll)
}
