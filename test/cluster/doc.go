// Package cluster runs a local stand-in for an OpenShift cluster: a real etcd and kube-apiserver with
// the Machine API's CRDs, upstream's real MachineSet, nodelink and MachineHealthCheck controllers,
// on request the real kube-scheduler and kube-controller-manager, stand-in kubelets, and the built provider.
// Everything listens on loopback. The tests, the demo and the benchmark share it.
//
// # What is real
//
//   - etcd, kube-apiserver with RBAC, the Machine API's CRDs: Real.
//   - MachineSet, nodelink and MachineHealthCheck controllers: Upstream's, in process. Generated Machine names are
//     unique across namespaces, and a short-circuited health check is slowed from 1 ms to 500 ms a pass.
//   - The provider: The built binary, as a child process with a clean environment.
//   - kube-scheduler, kube-controller-manager: Real, in the demo and in scenarios WithWorkloads. They run
//     Deployments, ReplicaSets, DaemonSets, StatefulSets, disruption budgets, garbage collection and node lifecycle.
//     Elsewhere no Pod is scheduled, no budget allows an eviction, and a deleted MachineSet leaves its Machines
//     behind.
//   - OpenShift's health check machine-api-termination-handler: Present wherever those two run.
//   - OpenShift's Infrastructure object: Stand-in, with only the cluster's name.
//   - Kubelets: Stand-in.
//   - Cluster autoscaler: Stand-in, in the demo and after s.StartAutoscaler.
//   - Routers: Stand-in: a running server with a ready workload.Router Pod answers the load balancer's health
//     monitors.
//   - Certificate approval, the Machine Config Operator: Absent.
//
// Everything listens on loopback, and a provider is refused any cloud URL that does not. Child processes and
// temporary files go when their parent ends, even by SIGKILL.
//
// # Kubelets
//
// A booted server registers a Node under its short name, and runs the Pods that are bound to it.
//
//   - The Node offers the CPUs, memory and GPUs that its flavor's slug names, less 500m and 1 GiB, and room for 250
//     Pods. A slug that names no size counts as flex-16-4.
//   - A new Node keeps the taint node.cloudprovider.kubernetes.io/uninitialized for StartupTime. A Pod is ready
//     after PodStartTime, and ends PodStopTime after its deletion, or with its grace period. In a scenario these are
//     500, 200 and 200 ms with workloads, and zero without.
//   - A start or reboot changes the Node's boot ID, updates its resources and restarts its Pods.
//   - When the server stops or vanishes, the Node turns Ready=Unknown. With workloads the real node lifecycle
//     controller does that, after 20 seconds without a heartbeat. Without them it happens at once.
package cluster
