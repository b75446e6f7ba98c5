package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// patience is how long a step may take, with no fault in sight, before it counts as stuck.
const patience = 10 * time.Minute

// Step is where a Machine is held up.
type Step string

// The steps.
const (
	Provider     Step = "provider"
	Cloud        Step = "cloud"
	Boot         Step = "boot"
	Certificate  Step = "certificate"
	Kubelet      Step = "kubelet"
	NodeLink     Step = "nodelink"
	Pools        Step = "pools"
	ControlPlane Step = "control_plane"
	Hook         Step = "hook"
	Drain        Step = "drain"
	Volumes      Step = "volumes"
	Finalizer    Step = "finalizer"
	// ServerOperation is a start, stop, reboot, resize or repair.
	ServerOperation Step = "operation"
)

// Diagnosis is what a Machine waits for.
type Diagnosis struct {
	Step Step `json:"step"`
	// Stuck is false while the wait is a normal one.
	Stuck bool      `json:"stuck"`
	Since time.Time `json:"since,omitzero"`
	// Class is the provider's error class, if it reports one.
	Class fault.Class `json:"class,omitempty"`
	Cause string      `json:"cause"`
	// Next is the thing to do, and Commands help with it.
	Next     string   `json:"next"`
	Commands []string `json:"commands,omitempty"`
}

// diagnose returns nil for a Machine that waits for nothing.
func (f facts) diagnose() *Diagnosis {
	var d *Diagnosis
	if machines.Deleting(f.machine) {
		d = f.diagnoseDeletion()
	} else {
		d = cmp.Or(f.diagnoseProvider(), f.diagnoseOperation(),
			f.diagnoseServer(), f.diagnoseJoin(), f.diagnoseNode(), f.diagnosePools())
	}
	if d == nil {
		return nil
	}
	if steps := machines.Steps(f.machine); d.Since.IsZero() && len(steps) > 0 && steps[len(steps)-1].End.IsZero() {
		d.Since = steps[len(steps)-1].Start
	}
	d.Stuck = d.Stuck || !d.Since.IsZero() && f.now.Sub(d.Since) > patience
	return d
}

// oc returns a command in the Machine's namespace. Each argument stays one word.
func (f facts) oc(words ...string) string { return ocIn(f.machine.Namespace, words...) }

func ocIn(namespace string, words ...string) string {
	line := []string{"oc"}
	for _, word := range words {
		line = append(line, console.Quote(word))
	}
	if namespace != "" {
		line = append(line, "-n", console.Quote(namespace))
	}
	return strings.Join(line, " ")
}

// ref is spelt out, as Cluster API has a resource of the same name.
func (f facts) ref() string { return "machines.machine.openshift.io/" + f.machine.Name }

func (f facts) doctor() []string { return []string{f.oc("cloudscale", "doctor")} }

func (f facts) diagnoseProvider() *Diagnosis {
	machine, blocked := f.machine, machines.Blocked(f.machine)
	switch {
	case machines.ClusterID(machine) == "":
		return &Diagnosis{
			Step: Provider, Stuck: true, Cause: "the Machine lacks the label " + machinev1.MachineClusterIDLabel + ", so it is never reconciled",
			Next: "Give it that label, with the value that the other Machines have.", Commands: []string{f.oc("label", f.ref(), machinev1.MachineClusterIDLabel+"=CLUSTER_ID")},
		}
	case machines.Phase(machine) == machinev1.PhaseFailed:
		d := &Diagnosis{Step: Cloud, Cause: ptr.Deref(machine.Status.ErrorMessage, "the Machine has failed")}
		if blocked != nil {
			d = f.diagnoseFault(blocked)
		}
		d.Stuck, d.Next = true, strings.TrimSpace(d.Next+" A Failed Machine never recovers: delete it, and its MachineSet makes a new one.")
		d.Commands = append(d.Commands, f.oc("delete", f.ref()))
		return d
	case blocked != nil:
		return f.diagnoseFault(blocked)
	case machines.Phase(machine) == "":
		return &Diagnosis{Step: Provider, Cause: "the provider has not looked at the Machine yet", Next: "If this lasts more than seconds, check that the provider runs.", Commands: f.doctor()}
	}
	return nil
}

func (f facts) diagnoseServer() *Diagnosis {
	server, status := f.cloud.Server, machines.Status(f.machine)
	state, name := status.Status, status.InstanceID
	if server != nil {
		state, name = server.Status, server.Name
	}
	switch {
	case !machines.Provisioned(f.machine):
		return &Diagnosis{Step: Cloud, Cause: "the server is being created", Next: "Wait. If this lasts for minutes, check that the provider runs.", Commands: f.doctor()}
	case server == nil && f.serverKnown:
		d := f.diagnoseFault(fault.New(fault.ServerMissing, "server %s no longer exists", machines.IdentityOf(f.machine).Bound()))
		d.Commands = append(d.Commands, f.oc("delete", f.ref()))
		return d
	case state == cloud.StatusRunning || state == "":
		return nil
	case state == cloud.StatusChanging && f.machine.Status.NodeRef == nil:
		return &Diagnosis{Step: Cloud, Cause: "server " + name + " is starting", Next: "Wait. If this lasts for minutes, ask cloudscale.ch's support about the server."}
	}
	d := &Diagnosis{
		Step: Cloud, Stuck: true, Since: f.falseSince(machines.ServerRunning), Cause: fmt.Sprintf("server %s is in the state %q", name, state),
		Next: "Look at it in the cloudscale.ch control panel. If it cannot be started there, ask their support.",
	}
	if machines.ControlPlaneSign(f.machine) != "" {
		return d
	}
	if state == cloud.StatusStopped {
		d.Next, d.Commands = "Start it.", []string{f.oc("cloudscale", "start", f.machine.Name)}
	}
	if volumes := len(dataVolumesOf(server)); volumes > 0 {
		d.Next += " Do not just delete the Machine: its server has " + console.Count(volumes, "data volume") +
			". A deletion destroys the root volume and keeps data volumes, but the next server does not get them."
	} else if server != nil {
		d.Next += " Or delete the Machine to have it replaced."
		d.Commands = append(d.Commands, f.oc("delete", f.ref()))
	}
	return d
}

// diagnoseJoin tells by the kubelet's traces how far a running server has come.
func (f facts) diagnoseJoin() *Diagnosis {
	switch {
	case f.machine.Status.NodeRef != nil:
		return nil
	case f.node != nil:
		return &Diagnosis{
			Step: NodeLink, Since: f.node.CreationTimestamp.Time, Cause: "Node " + f.node.Name + " exists, but is not linked to the Machine",
			Next: "Check that the nodelink controller runs, and that the Node has the Machine's providerID or internal address.", Commands: f.doctor(),
		}
	case f.requests == nil:
		return f.narrowByGuest(&Diagnosis{
			Step: Boot, Cause: "no Node has joined; without the right to list certificate requests, it is unknown how far the server came",
			Next: "Have an administrator run this command.", Commands: []string{ocIn("", "get", "csr")},
		})
	case unapproved(f.requests.client) != "":
		return f.diagnoseCertificate("client", f.requests.client,
			"It approves a request only within two hours of the Machine's creation, and only if no Node has that name.")
	case f.requests.client != nil:
		return &Diagnosis{
			Step: Kubelet, Since: f.requests.client.CreationTimestamp.Time, Cause: "the kubelet's certificate is approved, but it has registered no Node",
			Next: "Read the kubelet's journal on the server.", Commands: f.journal(),
		}
	}
	return f.narrowByGuest(&Diagnosis{
		Step: Boot, Cause: "the server runs, but no kubelet has asked for a certificate under the name " + f.nodeName(),
		Next: "A boot takes a few minutes. After that, open the server's console in the cloudscale.ch control panel. " +
			"Usual causes: a wrong image, Ignition that cannot reach the machine config server on port 22623, a wrong host name.",
		Commands: []string{ocIn("", "get", "csr", "--sort-by=.metadata.creationTimestamp")},
	})
}

func (f facts) diagnoseCertificate(kind string, request *certificatesv1.CertificateSigningRequest, rule string) *Diagnosis {
	return &Diagnosis{
		Step: Certificate, Stuck: len(request.Status.Conditions) > 0, Since: request.CreationTimestamp.Time,
		Cause: fmt.Sprintf("the kubelet's request %s for a %s certificate %s", request.Name, kind, unapproved(request)),
		Next:  "Read the machine approver's log. " + rule + " Approve by hand only what you have checked.",
		Commands: []string{
			ocIn("openshift-cluster-machine-approver", "logs", "deployment/machine-approver", "-c", "machine-approver-controller"),
			ocIn("", "describe", "csr", request.Name), ocIn("", "adm", "certificate", "approve", request.Name),
		},
	}
}

func (f facts) diagnoseNode() *Diagnosis {
	if f.node == nil {
		if !f.nodesKnown {
			return nil
		}
		return &Diagnosis{
			Step: Kubelet, Stuck: true, Cause: "Node " + f.nodeName() + " no longer exists",
			Next: "Restart the kubelet or the server, so that it registers again.", Commands: f.journal(),
		}
	}
	if ready := nodeReady(f.node); ready.Status != corev1.ConditionTrue {
		return &Diagnosis{
			// A new Node is not ready until its network is. Unknown means that the kubelet has gone silent.
			Step: Kubelet, Stuck: ready.Status == corev1.ConditionUnknown && ready.Type != "", Since: ready.LastTransitionTime.Time,
			Cause: fmt.Sprintf("Node %s is not ready: %s", f.node.Name, cmp.Or(ready.Message, ready.Reason)),
			Next:  "Look at the Node's conditions and the kubelet's journal.", Commands: append([]string{ocIn("", "describe", "node", f.node.Name)}, f.journal()...),
		}
	}
	if f.requests != nil && unapproved(f.requests.serving) != "" {
		return f.diagnoseCertificate("serving", f.requests.serving, "It approves a request only if the Machine lists every name and address in it.")
	}
	return nil
}

func (f facts) journal() []string {
	for _, address := range f.machine.Status.Addresses {
		if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
			return []string{"ssh " + console.Quote("core@"+address.Address) + " sudo journalctl -u kubelet -n 100"}
		}
	}
	return nil
}

func (f facts) diagnosePools() *Diagnosis {
	if wanted, _ := machines.WantedPools(f.machine); len(wanted) == 0 || machines.ServesItsPools(f.machine) || machines.ControlPlaneSign(f.machine) != "" {
		return nil
	}
	d := &Diagnosis{
		Step: Pools, Since: f.falseSince(machines.PoolsJoined), Cause: "it has not joined its load balancer pools",
		Next: "Wait. If this lasts for minutes, check that the provider runs.", Commands: f.doctor(),
	}
	if condition := conditions.Get(f.machine, machines.PoolsJoined); condition != nil && condition.Message != "" {
		d.Cause, d.Stuck = d.Cause+": "+condition.Message, condition.Severity == machinev1.ConditionSeverityWarning || condition.Severity == machinev1.ConditionSeverityError
	}
	if d.Stuck {
		d.Next = "Remove that cause, in the Machine's loadBalancerPools or in the cloudscale.ch control panel." +
			retries
		d.Commands = []string{f.oc("describe", f.ref())}
	}
	return d
}

func (f facts) falseSince(kind machinev1.ConditionType) time.Time {
	if condition := conditions.Get(f.machine, kind); condition != nil && condition.Status == corev1.ConditionFalse {
		return condition.LastTransitionTime.Time
	}
	return time.Time{}
}
