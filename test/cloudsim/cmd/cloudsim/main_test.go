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

// serve runs the command until the test ends, and returns a client for what it printed.
func serve(t *testing.T, args ...string) (send func(method, path, body string) (status int, answer string)) {
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(t.Context(), args, stdout, io.Discard)
		_ = stdout.Close()
	}()
	t.Cleanup(func() { require.NoError(t, <-done) })
	lines := bufio.NewScanner(printed)
	value := func(name string) string {
		require.True(t, lines.Scan())
		text, ok := strings.CutPrefix(lines.Text(), name+"=")
		require.True(t, ok, lines.Text())
		return text
	}
	url, token := value("CLOUDSCALE_API_URL"), value("CLOUDSCALE_API_TOKEN")

	return func(method, path, body string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(answer)
	}
}

func TestServesTheExampleUntilStopped(t *testing.T) {
	status, _ := serve(t)(http.MethodGet, "/subnets/"+cloudsim.ExampleSubnetUUID, "")
	require.Equal(t, http.StatusOK, status)
}

func TestFlagsMakeTheCloudStricter(t *testing.T) {
	send := serve(t, "-fail-import=https://images.invalid/a", "-refuse-long-names")
	send(http.MethodPost, "/custom-images/import",
		`{"url": "https://images.invalid/a", "name": "a", "zones": ["lpg1"], "user_data_handling": "pass-through"}`)
	_, answer := send(http.MethodGet, "/custom-images/import", "")
	require.Contains(t, answer, `"status":"failed"`)
	_, answer = send(http.MethodPost, "/servers", `{"name": "`+strings.Repeat("a.", 32)+`net"}`)
	require.Contains(t, answer, "no more than 63 characters")
}

func TestRefusesBadArguments(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for argument, message := range map[string]string{
		"-listen=8080":    "not a loopback IP address",
		"-token=":         "-token must be set",
		"-boot-time=ten":  "invalid value",
		"-group-race=win": "use succeed, refuse or error",
		"-serving=router": "invalid value",
		"serve":           "unexpected argument",
	} {
		require.ErrorContains(t, run(stopped, []string{argument}, io.Discard, io.Discard), message)
	}
}
