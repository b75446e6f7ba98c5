package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestServesTheExampleUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, nil, stdout, io.Discard)
		_ = stdout.Close()
	}()
	lines := bufio.NewScanner(printed)
	value := func(name string) string {
		require.True(t, lines.Scan())
		text, ok := strings.CutPrefix(lines.Text(), name+"=")
		require.True(t, ok, lines.Text())
		return text
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, value("CLOUDSCALE_API_URL")+"/subnets/"+cloudsim.ExampleSubnetUUID, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+value("CLOUDSCALE_API_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	stop()
	require.NoError(t, <-done)
}

func TestRefusesBadArguments(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for argument, message := range map[string]string{
		"-listen=8080":   "not a loopback IP address",
		"-token=":        "-token must be set",
		"-boot-time=ten": "invalid value",
		"serve":          "unexpected argument",
	} {
		require.ErrorContains(t, run(stopped, []string{argument}, io.Discard, io.Discard), message)
	}
}
