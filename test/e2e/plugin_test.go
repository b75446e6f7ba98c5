package e2e

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// plugin runs the built kubectl-cloudscale in a scenario, with a clean environment.
type plugin struct {
	*testing.T
	s                  *scenario.Scenario
	binary, kubeconfig string
}

type pluginRun struct {
	code           int
	stdout, stderr string
}

func pluginOf(t *testing.T, s *scenario.Scenario) *plugin {
	t.Helper()
	binary, err := s.Cluster.Binary("kubectl-cloudscale")
	require.NoError(t, err)
	return (&plugin{T: t, s: s, binary: binary}).as(s.Cluster.Config)
}

// as returns the plugin under another identity.
func (p plugin) as(identity *rest.Config) *plugin {
	p.Helper()
	var err error
	p.kubeconfig, err = p.s.Cluster.WriteKubeconfig(identity, "default")
	require.NoError(p, err)
	return &p
}

func (p *plugin) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(p.Context(), program, args...)
	command.Env = []string{"CLOUDSCALE_API_URL=" + p.s.Cloud.URL(), "KUBECONFIG=" + p.kubeconfig, "HOME=" + p.TempDir(), "PATH=" + filepath.Dir(p.binary)}
	return command
}

// finish fails the test if the output shows a secret.
func (p *plugin) finish(err error, stdout, stderr string) pluginRun {
	p.Helper()
	run := pluginRun{stdout: stdout, stderr: stderr}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		run.code = exit.ExitCode()
	} else {
		require.NoError(p, err)
	}
	for _, secret := range []string{p.s.Token, p.s.UserDataMarker, p.s.BannerMarker} {
		require.NotContains(p, stdout+stderr, secret)
		require.NotContains(p, stdout+stderr, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	require.NotContains(p, stderr, "panic")
	return run
}

func (p *plugin) execute(command *exec.Cmd) pluginRun {
	p.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	return p.finish(err, stdout.String(), stderr.String())
}

// try runs the plugin in the scenario's namespace, with nothing on its standard input.
func (p *plugin) try(args ...string) pluginRun {
	p.Helper()
	return p.execute(p.command(p.binary, append(args, "-n", p.s.Namespace)...))
}

func (p *plugin) run(code int, args ...string) pluginRun {
	p.Helper()
	return p.expect(code, p.try(args...))
}

func (p *plugin) expect(code int, run pluginRun) pluginRun {
	p.Helper()
	require.Equal(p, code, run.code, "exit code, after:\n%s%s", run.stdout, run.stderr)
	return run
}

// answer waits for the plugin's question, calls meanwhile, and replies.
func (p *plugin) answer(reply string, meanwhile func(), args ...string) pluginRun {
	p.Helper()
	command := p.command(p.binary, append(args, "-n", p.s.Namespace)...)
	var stdout strings.Builder
	command.Stdout = &stdout
	stdin, err := command.StdinPipe()
	require.NoError(p, err)
	pipe, err := command.StderrPipe()
	require.NoError(p, err)
	require.NoError(p, command.Start())

	stderr, asked := bufio.NewReader(pipe), ""
	for !strings.HasSuffix(asked, "[y/N]") {
		more, err := stderr.ReadString(']')
		asked += more
		require.NoError(p, err, "no question was asked:\n%s", asked)
	}
	meanwhile()
	_, err = io.WriteString(stdin, reply)
	require.NoError(p, err)
	rest, err := io.ReadAll(stderr)
	require.NoError(p, err)
	err = command.Wait()
	return p.finish(err, stdout.String(), asked+string(rest))
}

func (p *plugin) file(name, content string) string {
	p.Helper()
	path := filepath.Join(p.TempDir(), name)
	require.NoError(p, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (p *plugin) freeze(frozen bool) {
	p.Helper()
	state := &corev1.ConfigMap{ObjectMeta: p.s.Meta("machine-api-provider-cloudscale-state")}
	require.NoError(p, client.IgnoreAlreadyExists(p.s.Client.Create(p.s.Ctx, state)))
	scenario.Update(p.s, state.Name, func(state *corev1.ConfigMap) {
		metav1.SetMetaDataAnnotation(&state.ObjectMeta, "machine-api-provider-cloudscale/freeze-cloud-writes", map[bool]string{true: "true", false: "false"}[frozen])
	})
}
