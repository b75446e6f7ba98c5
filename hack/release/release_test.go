package main

import (
	"bytes"
	"crypto/x509"
	"os"
	"runtime"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dockerfile(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../Dockerfile")
	require.NoError(t, err)
	return string(text)
}

func TestTheImageFollowsTheDockerfile(t *testing.T) {
	last, err := parseStage(dockerfile(t), "v1.2.3")
	require.NoError(t, err)
	assert.Equal(t, "v1.2.3", last.config.Labels["org.opencontainers.image.version"])
	assert.Equal(t, "OpenShift Machine API provider for cloudscale.ch",
		last.config.Labels["org.opencontainers.image.description"])

	edited := strings.ReplaceAll(dockerfile(t), "USER 65536:0", "USER 1001\nENV A=1 B=\"two words\"\nCOPY NOTICE /doc/")
	changed, err := parseStage(strings.ReplaceAll(edited, "\n", "\r\n"), "v1.2.3")
	require.NoError(t, err)
	assert.Equal(t, "1001", changed.config.User)
	assert.Equal(t, []string{"PATH=/usr/bin", "A=1", "B=two words"}, changed.config.Env)
	assert.Equal(t, append(last.copies, fileCopy{source: "NOTICE", target: "/doc/NOTICE"}), changed.copies)
}

func TestWhatOnlyAnEngineWouldUnderstandIsRefused(t *testing.T) {
	for _, line := range []string{
		"RUN true", "EXPOSE 8080", "ENV A b", "ENV A=$HOME", "COPY --chown=1 LICENSE /a/", "COPY docs /docs",
		"FROM alpine", "ENTRYPOINT provider", "COPY --from=build /etc/passwd /etc/",
	} {
		_, err := parseStage(dockerfile(t)+line+"\n", "v1")
		assert.ErrorContains(t, err, line)
	}
}

func TestTheBuildStageRunsTheSameCommandsAsTheImageWithoutAnEngine(t *testing.T) {
	assert.Contains(t, dockerfile(t), `hack/build.sh "$VERSION" /out ./cmd/`+provider)
	assert.Contains(t, dockerfile(t), "go run ./hack/release roots >/out/ca-certificates.crt")
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM(roots()))
}

func TestTheSBOMListsWhatIsLinked(t *testing.T) {
	program, err := os.Executable()
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, writeSBOM(&text, "v1.2.3", program))
	var document cdx.BOM
	require.NoError(t, cdx.NewBOMDecoder(&text, cdx.BOMFileFormatJSON).Decode(&document))

	versions := map[string]string{}
	for _, component := range *document.Components {
		versions[component.Name] = component.Version
	}
	assert.Equal(t, "v1.2.3", document.Metadata.Component.Version)
	assert.Equal(t, runtime.Version(), "go"+versions["stdlib"])
	assert.Contains(t, versions, "github.com/CycloneDX/cyclonedx-go")
	assert.NotContains(t, versions, "k8s.io/client-go", "it is in go.mod, and not in this program")
	assert.Error(t, writeSBOM(&text, "v1.2.3", "main.go"))
}
