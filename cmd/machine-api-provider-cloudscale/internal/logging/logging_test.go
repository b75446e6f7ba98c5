package logging

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

func TestAKeyIsWrittenOnceWithItsLatestValue(t *testing.T) {
	var output strings.Builder
	set := logr.New(sink{base: zap.New(zap.WriteTo(&output))}).WithValues("namespace", "a", "machineset", "app")
	machine := set.WithValues("namespace", "b", "machine", "app-1")

	machine.Info("info", "machine", "app-2")
	machine.Error(errors.New("cause"), "error", "machine", "app-3")
	machine.Info("odd", "valueless")
	set.Info("parent")

	lines := strings.Split(strings.TrimSpace(output.String()), "\n")
	require.Len(t, lines, 4)
	assert.Contains(t, lines[0], `"msg":"info","namespace":"b","machineset":"app","machine":"app-2"}`)
	assert.Contains(t, lines[1], `"msg":"error","namespace":"b","machineset":"app","machine":"app-3","error":"cause"`)
	assert.Contains(t, lines[2], `"machine":"app-1","valueless":null}`)
	assert.Contains(t, lines[3], `"msg":"parent","namespace":"a","machineset":"app"}`)
}
