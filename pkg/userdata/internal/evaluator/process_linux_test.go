package evaluator

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var allocated []byte

// The limit rests on how the Go runtime reserves its heap, which a new Go
// version may change. The heap starts at a random place, hence the repeats.
func TestTheKernelRefusesOneAllocationOverTheLimit(t *testing.T) {
	const sizeVariable = "EVALUATOR_TEST_ALLOCATION"
	if size, err := strconv.Atoi(os.Getenv(sizeVariable)); err == nil {
		require.NoError(t, limitMemory())
		allocated = make([]byte, size)
		return
	}

	allocate := func(size int) *process {
		p := &process{cmd: exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")}
		p.cmd.Env = append(childEnvironment(), sizeVariable+"="+strconv.Itoa(size))
		p.cmd.Stderr = &p.lastWords
		require.NoError(t, p.cmd.Start())
		_ = p.cmd.Wait() // The caller judges the status.
		return p
	}
	for range 8 {
		within, over := allocate(MaxMemory/2), allocate(MaxMemory+4<<20)
		assert.True(t, within.cmd.ProcessState.Success(), "%s", within.lastWords)
		assert.Equal(t, TooMuchMemory, over.causeOfDeath(), "%s", over.lastWords)
	}
}
