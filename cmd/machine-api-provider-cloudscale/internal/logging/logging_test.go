package logging

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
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

func TestAWarningEventIsLoggedAsAWarning(t *testing.T) {
	var output strings.Builder
	ctx := logr.NewContext(t.Context(), logr.New(sink{base: zap.New(zap.WriteTo(&output))}))
	events.NewRecorder(nil).Emit(ctx, &corev1.ConfigMap{}, events.Warning("Bad", "bad"), events.Normal("Good", "good"))

	lines := strings.Split(strings.TrimSpace(output.String()), "\n")
	require.Len(t, lines, 2)
	assert.Regexp(t, `"level":"warn".*"event":"Bad"`, lines[0])
	assert.Regexp(t, `"level":"info".*"event":"Good"`, lines[1])
}
