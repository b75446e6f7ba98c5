package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

type evidenceJSON struct {
	Guest struct {
		State string `json:"state"`
	} `json:"guest"`
	Audit struct {
		Change string `json:"change"`
		Doubt  string `json:"doubt"`
		Record struct {
			At    time.Time         `json:"at"`
			Actor map[string]string `json:"actor"`
		} `json:"record"`
	} `json:"audit"`
}

func (p *plugin) requireExplanation(machine string, patterns ...string) {
	p.Helper()
	text := p.run(0, "explain", machine).stdout
	p.Log("\n" + text)
	for _, pattern := range patterns {
		require.Regexp(p, pattern, text)
	}
}

func TestEvidenceTellsBadIgnitionFromAKubeletThatCannotJoin(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{BootTime: time.Hour}))
	p := pluginOf(t, s)
	s.SetUserData(`{unit: 'echo -----BEGIN SSH HOST KEY KEYS-----'}`)
	start := func(name string) (machine string, finishBoot func()) {
		machine = s.NewMachine(name)
		s.WaitCondition(machine, "ServerRunning", corev1.ConditionFalse, "Starting")
		finishBoot = s.Project.HoldFirstBoot(s.Server(machine).UUID)
		s.Project.SetStatus(s.Server(machine).UUID, cloudsim.StatusRunning)
		return machine, finishBoot
	}

	first, finishBoot := start("first")
	s.WaitCondition(first, "GuestBooted", corev1.ConditionUnknown, "HostKeysNotExpected")
	p.requireExplanation(first, `Guest +cannot tell`, `Waiting at boot`)
	finishBoot()
	s.WaitEvent(first, "GuestBooted")
	p.requireExplanation(first, `Guest +booted`, `guest boot +\w+ +done\n.*node join +\w+ +open`, `Waiting at kubelet`)
	s.WaitMetric("mapi_cloudscale_step_duration_seconds_count", cluster.Labels{"step": "guest_boot"}, 1)

	second, _ := start("second")
	s.WaitMetric("mapi_cloudscale_machines_awaiting_node", cluster.Labels{"guest": "not_booted"}, 1)
	p.requireExplanation(second, `Guest +not booted: .*`+first, `Waiting at boot .*has not booted`)
	require.Equal(t, "not_booted", pluginJSON[evidenceJSON](p, 0, "explain", second).Guest.State)
	require.Zero(t, s.Cloud.Count("GET /v1/project-logs"))
}

func TestEvidenceNamesWhoStoppedAndWhoDeletedAServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)
	server := s.Server(name).UUID

	s.Project.SetStatus(server, cloudsim.StatusStopped)
	p.requireExplanation(name, `The server was stopped at [-\d :]+ by the user operator@example.net from 192.0.2.1\.`)

	s.Project.SetActor(cloudsim.ActorAdmin)
	deletedAt := time.Now()
	s.Project.DeleteServer(server)
	s.WaitPhase(name, scenario.Failed)
	audit := pluginJSON[evidenceJSON](p, 0, "explain", name).Audit
	require.Equal(t, []string{"deleted", "admin"}, []string{audit.Change, audit.Record.Actor["kind"]})
	require.WithinRange(t, audit.Record.At, deletedAt.Truncate(time.Second), time.Now())

	s.Cloud.Inject(cloudsim.Fault{Route: "GET /v1/project-logs", Status: http.StatusForbidden})
	p.requireExplanation(name, `Cannot tell who deleted the server: the token may not read the audit log`)
	require.Equal(t, "forbidden", pluginJSON[evidenceJSON](p, 1, "explain", name, "--exit-code").Audit.Doubt)
}
