// Package scenario lets an end-to-end test read as a story. The tests of a package share local
// clusters, and each gets its own namespace, simulated cloud and provider process:
//
//	func TestMain(m *testing.M) { scenario.Main(m) }
//
//	func TestScaleUp(t *testing.T) {
//		t.Parallel()
//		s := scenario.New(t)
//		s.NewMachineSet("app", 2)
//		s.WaitRunning("app", 2)
//	}
//
// A scenario's methods fail the test, so call them on the test's goroutine only; hooks should use the Provider,
// Cloud and Project directly.
//
// There is one cluster without workloads and one with them, each started on demand. A scenario's Pods run only on
// its own Nodes. The provider is built with the race detector, has the rights of the shipped ServiceAccount, runs at
// top verbosity, and lists and retries every second.
//
// Every scenario plants markers in its token and Secrets. It fails if one shows, plain or in base64, in a log,
// event, Machine, MachineSet or metric, or if a provider is refused a right, panics or reports a data race. A failed
// test prints the end of the provider's log, the Machines, the events and the servers.
//
// A helper that can show an absence, such as s.WaitGone, s.Phases, s.Events or s.Metric, fails on a name that the
// scenario has never seen. WaitResolved fails on an alert that has never fired.
//
// # Helpers, by what you want to do
//
//   - Show that something does not happen: s.Reconcile(machine) or s.WaitInventory(), then assert. Never sleep.
//   - Check a state that has passed: s.Phases(machine), s.History(machine).
//   - Crash the provider: s.Provider.Kill(), also from a hook, then s.RestartProvider().
//   - Run a second provider: s.Start(s.NewProvider(cluster.ProviderOptions{})).
//   - Run with a ServiceAccount's rights: s.Cluster.ServiceAccountConfig, as the Config of a new provider.
//   - Disturb the cloud: s.Cloud.Inject, s.Cloud.Hook, and the methods of s.Project.
//   - Record, fail or intercept Kubernetes requests, or make caches stale: scenario.WithAPIProxy(), then
//     s.Proxy.Requests, Fail, Before, After, PauseWatches.
//   - Keep Nodes from joining: scenario.WithoutKubelets(), s.Kubelets.RunOn.
//   - Have Nodes that join but are of no use: s.Kubelets.HoldStartupOn, s.Kubelets.FailPodsOn.
//   - Run Deployments under budgets, or delete a MachineSet: scenario.WithWorkloads(), then s.NewDeployment,
//     s.NewBudget, s.WaitPods, s.DeleteMachineSet.
//   - Have pool members follow router Pods: s.NewMonitoredPool, s.NewDeployment("router", 2, workload.Router),
//     s.WaitMembersUp.
//   - Know the fewest ready Pods and members up at any moment: worst := s.WatchWorst("router", pool) before the
//     disruption, worst() after it.
//   - Autoscale: s.Autoscale(set, min, max), s.StartAutoscaler.
//   - Measure the provider's memory or CPU time: scenario.WithoutRaceDetector().
//   - Change something cluster-wide: scenario.WithDedicatedCluster.
//   - See an alert fire and resolve in a real Prometheus: scenario.WithMonitoring(), then s.Monitor.
//   - Receive spans in the collector's real receiver: collector.Start, then Wait, Spans.
//   - Put existing Machines into a new set: s.NewMachineSetOf.
//   - Run the commands of a page: s.RunDocumented, s.NewShell.
//   - Run another program: cluster.Tool, s.Cluster.FreeAddress, s.Cluster.StartProcess.
//
// Nodes are cluster-wide and take their Machine's name, so NewMachine, Apply and SeedServer add a suffix to it;
// s.Name("app") gives the result. MachineSets keep their names.
//
// # Variables
//
//   - PROVIDER_BINARY: Absolute path of a provider for go test to run, in place of both the race build and the plain
//     one.
//   - SCENARIO_TIMEOUT: Shortens the 3-minute limit of each wait in a test, for example to 15s.
//   - CLUSTER_LOG: When set, prints the log of the local cluster's controllers.
package scenario
