package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyGoodSettingsAreWritten(t *testing.T) {
	settings, out := filepath.Join(t.TempDir(), "settings.yaml"), filepath.Join(t.TempDir(), "out")
	assert.ErrorContains(t, render(settings, "", nil), "usage")
	assert.ErrorIs(t, render(settings, out, nil), os.ErrNotExist)

	require.NoError(t, os.WriteFile(settings, []byte("labels: {my-team: platform}"), 0o600))
	assert.ErrorContains(t, render(settings, out, nil), `"my-team" is no label name`)
	assert.NoDirExists(t, out)

	require.NoError(t, os.WriteFile(settings, []byte("labels: {team: platform}"), 0o600))
	require.NoError(t, render(settings, out, nil))
	alerts, err := os.ReadFile(filepath.Join(out, "base", "alerts.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(alerts), "team: platform")
	assert.FileExists(t, filepath.Join(out, "kustomization.yaml"))
}
