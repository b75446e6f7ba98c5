package scenario

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarkersAreFoundPlainAndAtEveryBase64Alignment(t *testing.T) {
	marker := (&Scenario{}).NewMarker()
	leaks := []string{"token=" + marker}
	for padding := range 3 {
		leaks = append(leaks, base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", padding)+marker+"tail")))
	}
	for _, leak := range leaks {
		line, found := findMarker("before\n"+leak+"\nafter", marker)
		assert.True(t, found, leak)
		assert.Equal(t, leak, line)
	}

	_, found := findMarker(strings.Join(leaks, "\n"), (&Scenario{}).NewMarker())
	assert.False(t, found, "another marker")
}

func TestPanicsAreFoundWhetherFatalOrRecovered(t *testing.T) {
	assert.Regexp(t, panicLine, "starting\npanic: runtime error: index out of range\n")
	assert.Regexp(t, panicLine, "starting\nfatal error: concurrent map writes\n")
	assert.Regexp(t, panicLine, `ERROR	Observed a panic	{"controller": "machine-controller"}`)
	assert.NotRegexp(t, panicLine, "Zap Level at and above which stacktraces are captured (one of 'info', 'error', 'panic').")
}
