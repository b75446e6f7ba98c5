package cloudsim_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func BenchmarkList1000Servers(b *testing.B) {
	cloud := cloudsim.Start(cloudsim.Options{})
	defer cloud.Close()
	project := cloud.AddProject("heron")
	project.AddToken("token")
	project.SeedExample(0)
	for range 1000 {
		project.AddServer(cloudsim.ServerSeed{Name: "worker.example.net", Tags: tags{"cluster": "heron"}})
	}
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, cloud.URL()+"/v1/servers?tag:cluster=heron", nil)
	require.NoError(b, err)
	request.Header.Set("Authorization", "Bearer token")
	for b.Loop() {
		response, err := http.DefaultClient.Do(request)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, response.StatusCode)
		size, err := io.Copy(io.Discard, response.Body)
		require.NoError(b, err)
		require.NoError(b, response.Body.Close())
		b.SetBytes(size)
	}
}
