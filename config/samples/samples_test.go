package samples

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

const hostKeysUnit = `[Unit]
Description=Show the SSH host keys on the serial console
Wants=sshd-keygen.target
After=sshd-keygen.target
[Service]
Type=oneshot
ExecStart=/bin/sh -c "exec >/dev/ttyS0; echo -----BEGIN SSH HOST KEY KEYS-----; ` +
	`cat /etc/ssh/ssh_host_*_key.pub; echo -----END SSH HOST KEY KEYS-----"
[Install]
WantedBy=multi-user.target
`

func read[T any](t *testing.T, file string) T {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var object T
	require.NoError(t, yaml.UnmarshalStrict(text, &object), file)
	return object
}

func TestKustomizationListsEverySample(t *testing.T) {
	files, err := filepath.Glob("*-*.yaml")
	require.NoError(t, err)
	assert.ElementsMatch(t, files, read[map[string]any](t, "kustomization.yaml")["resources"])
}

func TestTheStorageSamplesAreRepairedAndNeverReplaced(t *testing.T) {
	check := read[machinev1beta1.MachineHealthCheck](t, "storage-healthcheck.yaml")
	set := read[machinev1beta1.MachineSet](t, "storage-machineset.yaml")
	assert.True(t, healthchecks.HandsOver(&check))
	assert.True(t, healthchecks.Selects(&check, set.Spec.Template.Labels))
	settings := healthchecks.RepairSettingsOf(&set)
	require.NoError(t, settings.Problem)
	assert.False(t, settings.Replace)
}

func TestSamplesValidateAndRender(t *testing.T) {
	token := read[corev1.Secret](t, "token-secret.yaml")
	template := read[corev1.Secret](t, "user-data-secret.yaml")
	assert.Contains(t, token.StringData, "token")
	renderer := userdata.NewRenderer()
	defer renderer.Close()

	for _, name := range []string{"worker", "infra", "storage", "gpu"} {
		t.Run(name, func(t *testing.T) {
			set := read[machinev1beta1.MachineSet](t, name+"-machineset.yaml")
			assert.Subset(t, set.Spec.Template.Labels, set.Spec.Selector.MatchLabels)
			assert.Contains(t, set.Spec.Template.Labels, machinev1beta1.MachineClusterIDLabel)

			result := providerspec.Parse(set.Spec.Template.Spec.ProviderSpec.Value)
			require.Empty(t, result.Errors)
			assert.Empty(t, result.Warnings)
			assert.Equal(t, token.Name, result.Spec.TokenSecret.Name)
			assert.Equal(t, template.Name, result.Spec.UserDataSecret.Name)
			require.Len(t, result.Spec.Interfaces, 1)
			assert.False(t, result.Spec.Interfaces[0].IsPublic())

			machine := &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name + "-x7k2p"}, Spec: set.Spec.Template.Spec}
			output, err := renderer.Render(t.Context(), userdata.Input{Machine: machine, Secret: &template})
			require.NoError(t, err)
			inline := func(text string) string { return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text)) }
			assert.JSONEq(t, fmt.Sprintf(`{
				"ignition": {
					"version": "3.2.0",
					"config": {"merge": [{"source": "https://api-int.cluster.example.com:22623/config/worker"}]},
					"security": {"tls": {"certificateAuthorities": [{"source": %q}]}}
				},
				"storage": {"files": [
					{"path": "/etc/hostname", "mode": 420, "overwrite": true, "contents": {"source": %q}}
				]},
				"systemd": {"units": [{"name": "print-ssh-host-keys.service", "enabled": true, "contents": %q}]}
			}`, inline(template.StringData["ignitionCA"]), inline(machine.Name), hostKeysUnit), output)
			assert.True(t, machines.MentionsHostKeys(output))
		})
	}
}
