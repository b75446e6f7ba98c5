package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// imageLayout is the files of an OCI archive.
type imageLayout map[string]string

func (l imageLayout) blob(t *testing.T, descriptor oci.Descriptor) []byte {
	content := []byte(l["blobs/sha256/"+descriptor.Digest.Encoded()])
	require.Equal(t, descriptor.Digest, digest.FromBytes(content))
	require.EqualValues(t, descriptor.Size, len(content))
	return content
}

func imageDecode[T any](t *testing.T, text []byte) (document T) {
	require.NoError(t, json.Unmarshal(text, &document))
	return document
}

// imageUnpack builds the image for this machine, as `make image` does, and unpacks it into root.
func imageUnpack(t *testing.T, root string) oci.ImageConfig {
	var stderr strings.Builder
	build := exec.CommandContext(t.Context(), "go", "run", "./hack/release", "image",
		"v0.0.0-test", "linux/"+runtime.GOARCH)
	repository, err := cluster.RepoPath()
	require.NoError(t, err)
	build.Dir, build.Stderr = repository, &stderr
	archive, err := build.Output()
	require.NoError(t, err, "%s", &stderr)

	layout := imageLayout(untar(t, bytes.NewReader(archive)))
	tagged := imageDecode[oci.Index](t, []byte(layout[oci.ImageIndexFile])).Manifests[0]
	ours := imageDecode[oci.Index](t, layout.blob(t, tagged)).Manifests[0]
	require.Equal(t, runtime.GOARCH, ours.Platform.Architecture)
	manifest := imageDecode[oci.Manifest](t, layout.blob(t, ours))
	image := imageDecode[oci.Image](t, layout.blob(t, manifest.Config))
	unzipped, err := gzip.NewReader(bytes.NewReader(layout.blob(t, manifest.Layers[0])))
	require.NoError(t, err)
	layer, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	require.Equal(t, []digest.Digest{digest.FromBytes(layer)}, image.RootFS.DiffIDs)

	// OpenShift runs the program as a user of its choice, who owns no file.
	for entries := tar.NewReader(bytes.NewReader(layer)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		assert.Equal(t, header.Mode>>6&0o5, header.Mode&0o7, "others may read %s, and not write it", header.Name)
	}
	unpack := exec.CommandContext(t.Context(), "tar", "-xmC", root)
	unpack.Stdin = bytes.NewReader(layer)
	require.NoError(t, unpack.Run())
	return image.Config
}

// imageRuntime returns a script that starts a program as a container runtime would: by the image's PATH, as its user,
// and with nothing but its files, /proc, /dev/null and the kubeconfig.
func imageRuntime(t *testing.T, root string, config oci.ImageConfig) string {
	unshare, err := exec.LookPath("unshare")
	require.NoError(t, err)
	for _, folder := range []string{"proc", "dev"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, folder), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(root, "dev", "null"), nil, 0o600))
	user, group, _ := strings.Cut(config.User, ":")
	script := filepath.Join(t.TempDir(), "runtime")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, `#!/bin/sh -e
cp "$KUBECONFIG" %[1]s/kubeconfig
KUBECONFIG=/kubeconfig %[2]s exec %[3]s --map-user=%[4]s --map-group=%[5]s --pid --kill-child --root=%[1]s \
  --mount-proc %[6]s "$@"
`, console.Quote(root), strings.Join(config.Env, " "), unshare, user, group, cluster.ProviderName), 0o700))
	return script
}

func TestTheImageRunsTheMainJobAsItsOwnUser(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	config := imageUnpack(t, root)
	require.Equal(t, "65536:0", config.User)
	require.Equal(t, []string{"/usr/bin/" + cluster.ProviderName}, config.Entrypoint)
	roots, err := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	require.NoError(t, err)
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM(roots))

	s := scenario.New(t, scenario.WithProviderStopped())
	// The FIPS build starts in this mode. It restricts TLS and the random source, so it is the harder case.
	s.Provider = s.NewProvider(cluster.ProviderOptions{
		Binary: imageRuntime(t, root, config), Env: []string{"GODEBUG=fips140=on"},
		Args: []string{"-leader-elect=true"},
	})
	s.StartProvider()
	s.NewMachineSet("app", 2)
	assert.Contains(t, s.Server(s.WaitRunning("app", 2)[0]).UserData, "ignition", "the renderer runs too")
	s.Scale("app", 0)
	s.WaitUntil("the servers to go", func() bool { return len(s.Project.Servers())+len(s.Machines("app")) == 0 })
	assert.Regexp(t, `"version": "v0.0.0-test".*"fips": true`, s.Provider.Logs())
}
