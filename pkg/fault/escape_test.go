package fault_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func TestOnlyWhatControlsATerminalIsEscaped(t *testing.T) {
	for text, want := range map[string]string{
		`Zürich 東京 "a\b" it's`:    `Zürich 東京 "a\b" it's`,
		"a\x1b[2J\r\n\tb\x00\x7f": `a\x1b[2J\r\n\tb\x00\x7f`,
		"a\u009b\u2028\u202eb":    `a\u009b\u2028\u202eb`,
	} {
		assert.Equal(t, want, fault.Escape(text))
		assert.Equal(t, want, fault.Escape(want))
		assert.EqualError(t, fault.New(fault.Refused, "%s", text), want)
	}
}
