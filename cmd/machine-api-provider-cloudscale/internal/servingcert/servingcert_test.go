package servingcert_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/servingcert"
)

func TestCertificateAppearsLateAndIsRenewed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tls")
	get := servingcert.GetCertificate(dir)
	write := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	served := func() string {
		pair, err := get(nil)
		require.NoError(t, err)
		return pair.Leaf.DNSNames[0]
	}

	_, err := get(nil)
	require.ErrorContains(t, err, "no serving certificate in "+dir)

	require.NoError(t, os.Mkdir(dir, 0o700))
	crt, key, err := cert.GenerateSelfSignedCertKey("first", nil, nil)
	require.NoError(t, err)
	write("tls.crt", crt)
	write("tls.key", key)
	require.Equal(t, "first", served())

	crt, key, err = cert.GenerateSelfSignedCertKey("second", nil, nil)
	require.NoError(t, err)
	write("tls.crt", crt)
	require.Equal(t, "first", served(), "half a renewal")
	write("tls.key", key)
	require.Equal(t, "second", served())
}
