package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// untar returns each regular file's content by its name.
func untar(t *testing.T, from io.Reader) map[string]string {
	t.Helper()
	files := map[string]string{}
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(content)
		}
	}
}

func TestASupportBundleHoldsTheEvidenceAndNoSecret(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("app", 1)
	machine := s.WaitRunning("app", 1)[0]

	// Secrets where people leave them: in variables and their copies, in annotations, and in the old provider's log.
	onlyInOldLog, multiline := s.NewMarker(), "<line one>\n"+s.NewMarker()+"\n"
	s.SetSecret("certificate", map[string]string{"key": multiline})
	scenario.Update(s, machine, func(node *corev1.Node) {
		node.Annotations = map[string]string{"pasted": multiline,
			"encoded": base64.StdEncoding.EncodeToString([]byte(s.Token))}
	})
	deployment, literal := providerOfAPPUiO(s), s.NewMarker()
	deployment.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: literal}
	deployment.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "CLOUDSCALE_API_TOKEN", Value: literal}}
	s.Create(deployment)
	pod := logsServe(s, func(_, container string) string {
		if container == "manager" {
			return s.Provider.Logs() + "a slip: " + s.Token + "\n"
		}
		return "failed to create machine, user data: " + onlyInOldLog
	}).run(deployment)

	name := filepath.Join(t.TempDir(), "bundle.tar.gz")
	run := p.run(0, "gather", "--to", name)
	t.Log(run.stdout, run.stderr)
	assert.Contains(t, run.stderr, "machine-api-controllers-manager.log: left out")
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	files := untar(t, unzipped)
	for name, content := range files {
		s.AssertNoSecret(name, content)
	}
	for name, evidence := range map[string]string{
		"objects/machine.json": machine, "objects/node.json": `"pasted": "REDACTED`, "objects/event.json": "Created",
		"objects/clusterrole.json": "pods/eviction", "objects/secret-sizes.json": `"key":`,
		"objects/deployment.json": "CLOUDSCALE_API_TOKEN", "status.json": s.Server(machine).UUID,
		"doctor.json": "accepted for reading", "orphans.json": scenario.ClusterID, "summary.json": "left out",
		"logs/" + pod + "/manager.log": "a slip: REDACTED", "logs/" + pod + "/manager.previous.log": "Starting",
	} {
		assert.True(t, strings.Contains(files["cloudscale-gather/"+name], evidence), "%s holds %s", name, evidence)
	}

	assert.Contains(t, p.run(2, "gather", "--to", name).stderr, "file exists")
	assert.FileExists(t, name)
	assert.Contains(t, p.run(2, "gather", "--to", name+"2", "--as=nobody").stderr, "to keep them out of the bundle")
	assert.NoFileExists(t, name+"2")
}
