package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// faultsOtherProject returns a second project, which has the example's image, and its token.
func faultsOtherProject(s *scenario.Scenario) (*cloudsim.Project, string) {
	project, token := s.Cloud.AddProject("other"), s.NewMarker()
	project.AddCustomImage(cloudsim.ExampleImageSlug)
	project.AddToken(token)
	return project, token
}

func TestTokenOfAnotherProjectFailsCreatesAndReleasesNothingAcrossARestart(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	// With a public interface alone, no network tells the projects apart.
	public := scenario.Unset("interfaces")
	staying, leaving := faultsRunning(s, "staying"), faultsRunning(s, "leaving", public)
	_, token := faultsOtherProject(s)

	s.SetToken(token)
	faultsWaitBlocked(s, staying, fault.ProjectUnverified)
	s.Provider.Kill()
	s.DeleteMachine(leaving)
	coming := s.NewMachine("coming", public)
	s.StartProvider()
	faultsWaitBlocked(s, coming, fault.ProjectUnverified)
	for _, verb := range []string{"exists", "create", "delete"} {
		s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": verb, "outcome": "project_unverified"}, 2)
	}
	s.WaitMetric("mapi_cloudscale_blocked", cluster.Labels{"reason": "project_unverified"}, 3)
	assert.Equal(t, []string{createServer, createServer}, s.CloudWrites())

	s.SetToken(s.Token)
	faultsWaitHealthy(s, staying)
	faultsWaitHealthy(s, coming)
	s.WaitGone(leaving)
	assert.Empty(t, s.ServersOf(leaving))
}

func TestTokenOfAnotherProjectFailsNothingAtATakeover(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	name, _ := leaveAsAPPUiODoes(t, s, "app", "cloudscale://", nil)
	_, token := faultsOtherProject(s)
	s.SetToken(token)

	s.StartProvider()
	faultsWaitBlocked(s, name, fault.ProjectUnverified)
	s.SetToken(s.Token)
	faultsWaitHealthy(s, name)
	assert.Empty(t, s.CloudWrites())
}

func TestMachinesOfAnotherSecretDoNotVouchForAMachineThatIsPointedAtIt(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	other, token := faultsOtherProject(s)
	s.SetSecret("other-token", map[string]string{"token": token})
	otherToken := scenario.Set("tokenSecret", scenario.Object{"name": "other-token"})
	other.AddServer(cloudsim.ServerSeed{Name: s.Name("elsewhere"), Tags: scenario.IdentityTags(s.Name("elsewhere"))})
	s.WaitPhase(s.NewMachine("elsewhere", otherToken, scenario.Unset("interfaces")), scenario.Provisioned)
	name := faultsRunning(s, "app")

	s.EditMachine(name, otherToken)
	faultsWaitBlocked(s, name, fault.ProjectUnverified)
	s.DeleteMachine(name)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "project_unverified"}, 1)

	s.EditMachine(name, scenario.Set("tokenSecret", scenario.Object{"name": scenario.TokenSecret}))
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
	requireNever(t, s, name, scenario.Failed)
}

func TestTrustAnnotationEndsAWaitForProofThatCannotCome(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := faultsRunning(s, "app", scenario.Unset("interfaces"))
	s.Provider.Kill()
	s.Project.DeleteServer(s.Server(name).UUID)
	rotated := s.NewMarker()
	s.Project.AddToken(rotated)
	s.SetToken(rotated)

	s.StartProvider()
	annotation := regexp.MustCompile(`machine-api-provider-cloudscale/trust-project=\w+`).FindString(faultsWaitBlocked(s, name, fault.ProjectUnverified))
	require.NotEmpty(t, annotation)
	s.Kubectl("annotate", "machine", name, "machine-api-provider-cloudscale/trust-project=true")
	s.Reconcile(name)
	requireNever(t, s, name, scenario.Failed)

	s.Kubectl("annotate", "--overwrite", "machine", name, annotation)
	s.WaitPhase(name, scenario.Failed)
	s.DeleteMachine(name)
	s.WaitGone(name)
}

func TestReadOnlyTokenHoldsWritesAndLeavesRunningMachinesAlone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	staying, leaving := faultsRunning(s, "staying"), faultsRunning(s, "leaving")
	readOnly := s.NewMarker()
	s.Project.AddReadOnlyToken(readOnly)
	s.SetToken(readOnly)
	s.WaitUntil("the new token to be in use", func() bool {
		return slices.ContainsFunc(s.Cloud.Requests(), func(r cloudsim.Request) bool { return r.Token == readOnly })
	})

	s.DeleteMachine(leaving)
	coming := s.NewMachine("coming")
	for _, name := range []string{leaving, coming} {
		assert.Contains(t, faultsWaitBlocked(s, name, fault.Credentials), "read-only")
	}
	s.WaitInventory()
	signalled := false
	for _, version := range s.History(coming) {
		shown := scenario.Condition(version, "CloudReconciled").Reason == "Credentials"
		assert.True(t, shown || !signalled, "a successful read cleared the signal")
		signalled = shown
	}
	s.WaitMetric("mapi_cloudscale_blocked", cluster.Labels{"reason": "credentials"}, 2)
	faultsWaitHealthy(s, staying)

	s.SetToken(s.Token)
	faultsWaitHealthy(s, coming)
	s.WaitGone(leaving)
	assert.Len(t, s.Project.Servers(), 2)
}

func TestReplacedTokenIsUsedWithoutARestartOrABackoff(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := faultsRunning(s, "app")
	// No retry comes within this test, so only the change of the Secret can end the wait.
	s.RestartProvider("-retry-interval=100h")
	s.WaitInventory()

	s.Cloud.RevokeToken(s.Token)
	assert.Contains(t, faultsWaitBlocked(s, name, fault.Credentials), scenario.TokenSecret)
	s.WaitCondition(name, "InstanceExists", corev1.ConditionUnknown, "")
	s.WaitMetricAtLeast(faultsRequests, cluster.Labels{"status": "401", "outcome": "unauthorized"}, 1)

	replacement := s.NewMarker()
	s.Project.AddToken(replacement)
	s.SetToken(replacement + "\n")
	faultsWaitHealthy(s, name)
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

// faultsWithTokenInEnvironment starts the provider with the scenario's token in its environment too.
func faultsWithTokenInEnvironment(t *testing.T) *scenario.Scenario {
	s := scenario.New(t, scenario.WithProviderStopped())
	s.Provider = s.NewProvider(cluster.ProviderOptions{Env: []string{"CLOUDSCALE_API_TOKEN=" + s.Token}})
	s.StartProvider()
	return s
}

func TestMissingTokenSecretIsAwaitedWithoutFallingBack(t *testing.T) {
	t.Parallel()
	s := faultsWithTokenInEnvironment(t)
	running := faultsRunning(s, "running")

	require.NoError(t, s.Client.Delete(s.Ctx, &corev1.Secret{ObjectMeta: s.Meta(scenario.TokenSecret)}))
	assert.Regexp(t, scenario.TokenSecret+".*key token.*does not exist", faultsWaitBlocked(s, running, fault.SecretMissing))
	s.SetSecret(scenario.TokenSecret, map[string]string{"TOKEN": s.Token})
	coming := s.NewMachine("coming")
	assert.Contains(t, faultsWaitBlocked(s, coming, fault.SecretMissing), scenario.TokenSecret+" has no key token")
	assert.Equal(t, []string{createServer}, s.CloudWrites())

	s.SetToken(s.Token)
	faultsWaitHealthy(s, running)
	faultsWaitHealthy(s, coming)
}

func TestMissingUserDataHoldsOnlyCreates(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	running := faultsRunning(s, "running")
	s.Provider.Kill()
	require.NoError(t, s.Client.Delete(s.Ctx, &corev1.Secret{ObjectMeta: s.Meta(scenario.UserDataSecret)}))
	s.SetSecret("keyless", map[string]string{"userdata": "{}"})
	s.StartProvider()

	noSecret, noKey := s.NewMachine("no-secret"), s.NewMachine("no-key", scenario.Set("userDataSecret", scenario.Object{"name": "keyless"}))
	assert.Regexp(t, scenario.UserDataSecret+".*key userData.*does not exist", faultsWaitBlocked(s, noSecret, fault.SecretMissing))
	assert.Contains(t, faultsWaitBlocked(s, noKey, fault.SecretMissing), "keyless has no key userData")
	s.DeleteMachine(running)
	s.WaitGone(running)
	assert.Equal(t, []string{createServer, deleteServer}, s.CloudWrites())

	s.SetUserData(`{ a: 1 }`)
	faultsWaitHealthy(s, noSecret)
	assert.Equal(t, `{"a":1}`, s.Server(noSecret).UserData)
}

func TestBrokenTokenSecretFieldDoesNotBlockTheDeletionOfAMachineWithoutOne(t *testing.T) {
	t.Parallel()
	s := faultsWithTokenInEnvironment(t)
	name := faultsRunning(s, "app", scenario.Unset("tokenSecret"))

	s.EditMachine(name, scenario.Set("tokenSecret", []string{"wrong"}))
	s.WaitCondition(name, "ProviderSpecValid", corev1.ConditionFalse, "InvalidSpec")
	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
}

func TestBadTokenHoldsOnlyTheDeletionOfAMachineWithAnAttempt(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	showServers := s.Project.HideServers()
	s.Cloud.Inject(cloudsim.LostReply().On(createServer))
	tried := s.NewMachine("tried")
	faultsWaitBlocked(s, tried, fault.CreateUnknown)
	s.Cloud.RevokeToken(s.Token)
	faultsWaitBlocked(s, tried, fault.Credentials)
	untried := s.NewMachine("untried")
	faultsWaitBlocked(s, untried, fault.Credentials)

	// No cloud call can succeed, so a release shows that none was needed.
	s.DeleteMachine(tried)
	s.DeleteMachine(untried)
	s.WaitGone(untried)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "credentials"}, 2)
	faultsWaitBlocked(s, tried, fault.Credentials)
	assert.Equal(t, []string{createServer}, s.CloudWrites())

	showServers()
	s.Project.AddToken(s.Token)
	s.WaitGone(tried)
	assert.Empty(t, s.Project.Servers())
}
