package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

func TestReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../../docs/reference/metrics.md")
	require.NoError(t, err)
	require.Equal(t, page(metrics.Definitions()), string(committed), "run: go generate ./pkg/metrics")
}
