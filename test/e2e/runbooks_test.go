package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

var (
	runbookCode = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```|`([^`]+)`")
	// runbookCommandStart finds where a line begins a new command, and does not go on with the last.
	runbookCommandStart = regexp.MustCompile(`\n(oc |rm )`)
	// A command that consumes its Machine gets one of its own.
	runbookConsumes = regexp.MustCompile(`delete machines|finalizers|exclude-node-draining|trust-project`)
	// These look for the provider's own parts, and so must find them.
	runbookMustFind = regexp.MustCompile(`(get|describe) (pods|deployments)\b.*(-l |machine-api-provider)|logs .*-l `)
)

// runbookCodeOf returns the commands and the queries of all runbooks, each once, in the order of their pages.
func runbookCodeOf(t *testing.T) (commands, queries []string) {
	folder, err := cluster.RepoPath("docs", "runbooks")
	require.NoError(t, err)
	pages, err := filepath.Glob(filepath.Join(folder, "*.md"))
	require.NoError(t, err)
	seen := map[string]bool{}
	add := func(to *[]string, code ...string) {
		for _, text := range code {
			if text = strings.TrimSpace(text); !seen[text] {
				seen[text], *to = true, append(*to, text)
			}
		}
	}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range runbookCode.FindAllStringSubmatch(string(text), -1) {
			switch language, code := match[1], match[2]+match[3]; {
			case language == "sh", strings.HasPrefix(code, "oc "):
				add(&commands, strings.Split(runbookCommandStart.ReplaceAllString(code, "\x00$1"), "\x00")...)
			case language == "promql", strings.Contains(code, "mapi_cloudscale"):
				add(&queries, code)
			default:
				require.Empty(t, language, "a block of %s that no test runs", page)
			}
		}
	}
	return commands, queries
}

func TestEveryQueryOfEveryRunbookRuns(t *testing.T) {
	t.Parallel()
	_, queries := runbookCodeOf(t)
	require.Greater(t, len(queries), 10)
	address := past.Serve(t, "other 1 1\n")
	for _, query := range queries {
		_, err := cluster.Get(t.Context(), address+"/api/v1/query?query="+url.QueryEscape(query))
		assert.NoError(t, err, query)
	}
}

func TestEveryCommandOfEveryRunbookRuns(t *testing.T) {
	t.Parallel()
	t.Run("on a fresh install", func(t *testing.T) {
		t.Parallel()
		s := runbookCluster(t, false)
		s.StartProvider()
		companionsPublish(s, map[string]string{"images.json": companionsImageList("")})
		s.Kubectl("apply", "-k", "config/default")
		var deployment appsv1.Deployment
		s.Get(cluster.ProviderName, &deployment)
		runbookRunAll(t, s, &deployment)
	})
	t.Run("on OpenShift 4.16 after a swap", func(t *testing.T) {
		t.Parallel()
		s := runbookCluster(t, true)
		runbookRunAll(t, s, swapByTheGuide(pluginOf(t, s)))
	})
}

func runbookCluster(t *testing.T, old bool) *scenario.Scenario {
	proxy, err := cluster.ProxyCRD()
	require.NoError(t, err)
	others, err := cluster.RepoPath("test", "testdata", "crds")
	require.NoError(t, err)
	s := scenario.New(t, scenario.WithFlags("-leader-elect=true"), scenario.WithoutRaceDetector(),
		scenario.WithProviderStopped(),
		scenario.WithDedicatedCluster(cluster.Options{CRDs: []string{proxy, others}, OldMachineCRDs: old}))
	s.Kubectl("apply", "-f", "test/testdata/openshift-objects.yaml")
	return s
}

// runbookNeighbours starts the Pods whose logs the runbooks read, and returns the name of the provider's.
func runbookNeighbours(s *scenario.Scenario, provider *appsv1.Deployment) string {
	node := logsServe(s, func(pod, container string) string { return "the log of " + pod + " " + container + "\n" })
	node.run(companionsApplyAsAPPUiO(s))
	for _, neighbour := range [][3]string{
		{"openshift-cluster-machine-approver", "machine-approver", "machine-approver-controller"},
		{s.Namespace, "cluster-autoscaler-default", "cluster-autoscaler"},
	} {
		deployment := workload.Deployment(metav1.ObjectMeta{Namespace: neighbour[0], Name: neighbour[1]}, 1)
		deployment.Spec.Template.Spec.Containers[0].Name = neighbour[2]
		s.Create(deployment)
		node.run(deployment)
	}
	prometheus := workload.Deployment(metav1.ObjectMeta{Name: "prometheus"}, 1).Spec.Template
	prometheus.Labels["app.kubernetes.io/name"] = "prometheus"
	node.runPod("openshift-monitoring", "prometheus-k8s-0", prometheus)
	return node.run(provider)
}

// runbookShell builds what the placeholders stand for, under the names that the plugin takes by default.
func runbookShell(s *scenario.Scenario, provider *appsv1.Deployment) *scenario.Shell {
	const token = "cloudscale-rw-token"
	s.SetSecret(token, map[string]string{"token": s.Token})
	s.NewMachineSet("app", 2, scenario.Set("tokenSecret", scenario.Object{"name": token}))
	s.NewMachineSet("idle", 0)
	s.NewHealthCheck("idle", intstr.FromInt(1))
	rolloutSet(s, "app", "", "enabled")
	s.Kubectl("apply", "-f", "config/samples/cost.yaml")
	machine := s.WaitRunning("app", 2)[0]
	s.SeedServer("adoptable", cloudsim.ServerSeed{})
	scenario.WaitFor(s, s.Name("adoptable"), "join", cluster.NodeReady)
	shell := s.NewShell()
	shell.Names = map[string]string{
		"MACHINE": machine, "NEW_MACHINE": machine, "NODE": machine, "MACHINESET": "app", "HEALTHCHECK": "idle",
		"POD": runbookNeighbours(s, provider), "ADOPTABLE_SERVER": s.Name("adoptable"), "FINGERPRINT": "0123",
		"SECRET": token, "MISSING_SECRET": "missing", "USER_DATA_SECRET": scenario.UserDataSecret,
		"TOKEN_FILE": "token", "NEW_SLUG": "rhcos-next", "ZONE": cloudsim.ExampleZone,
	}
	for name, text := range map[string]string{"token": s.Token, "url.txt": "https://images.invalid/rhcos.qcow2"} {
		require.NoError(s.T, os.WriteFile(filepath.Join(shell.Dir, name), []byte(text+"\n"), 0o600))
	}
	return shell
}

func runbookRunAll(t *testing.T, s *scenario.Scenario, provider *appsv1.Deployment) {
	commands, _ := runbookCodeOf(t)
	require.Greater(t, len(commands), 80)
	shell := runbookShell(s, provider)
	install := func() string {
		return s.Kubectl("get", "deployments,prometheusrules,servicemonitors,services,clusterrolebindings", "-o",
			`jsonpath={range .items[?(@.metadata.name!="`+companionsName+`")]}{.metadata.name} {.spec}{"\n"}{end}`)
	}
	installed, kept := install(), shell.Names["MACHINE"]

	for i, command := range commands {
		shell.Names["MACHINE"] = kept
		if runbookConsumes.MatchString(command) {
			shell.Names["MACHINE"] = s.NewMachine(fmt.Sprint("spare-", i))
			s.WaitPhase(shell.Names["MACHINE"], scenario.Running)
		}
		if strings.Contains(command, "SERVER") && strings.Contains(command, "--delete") {
			shell.Names["SERVER"] = s.SeedServer(fmt.Sprint("orphan-", i), cloudsim.ServerSeed{Status: "stopped"}).Name
		}
		output, err := runbookRun(shell, command)
		assert.NoError(t, err, "%s\n%s", command, output)
		s.AssertNoSecret("the output of "+command, output)
	}
	assert.Equal(t, installed, install(), "no runbook changes how the provider is installed")
	assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(kept)))
	assert.Equal(t, "app", metav1.GetControllerOf(s.Machine(s.Name("adoptable"))).Name)
}

// runbookRun lets a search find nothing, and a report find trouble. A change must succeed.
func runbookRun(shell *scenario.Shell, command string) (string, error) {
	mustFind := runbookMustFind.MatchString(command)
	if !mustFind {
		command = "grep() { command grep \"$@\" || [ $? = 1 ]; }\n" + command
	}
	output, err := shell.Run(command)
	exit, _ := errors.AsType[*exec.ExitError](err)
	reports := regexp.MustCompile(`oc cloudscale (doctor|orphans( --delete)?|rollout status)$`).MatchString(command)
	switch {
	case reports && exit != nil && exit.ExitCode() == 1:
		return output, nil
	case err == nil && mustFind && (output == "" || strings.Contains(output, "No resources found")):
		return output, errors.New("it finds nothing")
	}
	return output, err
}
