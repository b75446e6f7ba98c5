package scenario

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMissingRightIsSeenInAnyLogFormat(t *testing.T) {
	const refusal = `nodes "a" is forbidden: User "system:serviceaccount:scenario-1:machine-api-provider-cloudscale" cannot patch resource "nodes"`
	for _, line := range []string{refusal, strconv.Quote(refusal), strconv.Quote(strconv.Quote(refusal))} {
		assert.Regexp(t, missingRight, line)
	}
	assert.NotRegexp(t, missingRight, `nodes "a" is forbidden: a fault that the test injected`)
}
