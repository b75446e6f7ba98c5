package userdata

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-jsonnet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALongScriptCanBeFormatted(t *testing.T) {
	script := strings.Repeat("echo %(name)s"+strings.Repeat(" # grüezi", 50)+"\n", 100)
	in := input("m", prelude+"c.data.script % c.machine.metadata")
	in.Secret.Data["script"] = []byte(script)
	var output string
	require.NoError(t, json.Unmarshal([]byte(mustRender(t, newRenderer(t), in)), &output))
	assert.Equal(t, strings.ReplaceAll(script, "%(name)s", "m"), output)
}

// The child changes a step of std.format; this process has the original.
func TestFormatAgreesWithPlainJsonnet(t *testing.T) {
	r := newRenderer(t)
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", "grüezi 🏔", " ", `\n`, "(", "%", "%%", "%s", "%(k)s", "%(k)05d", "%-4.1f", "%*d"}
	values := []string{"[]", "7", "[3, 4]", "{k: 5}"}
	succeeded := 0
	for range 200 {
		var format strings.Builder
		for range random.IntN(6) {
			format.WriteString(pieces[random.IntN(len(pieces))])
		}
		template := "'" + format.String() + "' % " + values[random.IntN(len(values))]
		want, err := jsonnet.MakeVM().EvaluateAnonymousSnippet("", template)
		if err != nil {
			assert.Equal(t, Error{KindRuntime, 1, 1}, mustFail(t, r, input("m", template)), template)
			continue
		}
		assert.JSONEq(t, want, mustRender(t, r, input("m", template)), template)
		succeeded++
	}
	assert.Greater(t, succeeded, 40)
}
