package console

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLineLeavesNothingThatATerminalActsOn(t *testing.T) {
	require.Equal(t, `Zürich \x1b[2J  \u009b\u202e`, Line("Zürich\t\x1b[2J\r\n\u009b\u202e"))
}

func TestQuotedTextIsOneWordOfAShell(t *testing.T) {
	for _, text := range []string{"plain-name", "", "two words", `it's "$HOME"; * \`, "a;b"} {
		echoed, err := exec.Command("sh", "-c", "printf '[%s]' "+Quote(text)).Output()
		require.NoError(t, err)
		require.Equal(t, "["+text+"]", string(echoed))
	}
}
