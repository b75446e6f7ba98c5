package inspect

import (
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Guest says whether the operating system on a running server has booted, while its Machine has no Node.
type Guest struct {
	State    machines.GuestState `json:"state"`
	Evidence string              `json:"evidence"`
}

// guest returns nil if the question does not arise.
func (f facts) guest() *Guest {
	server, state := f.cloud.Server, machines.Status(f.machine).Status
	if server != nil {
		state = server.Status
	}
	recorded := machines.GuestStateOf(f.machine)
	switch {
	case f.machine.Status.NodeRef != nil || state != cloud.StatusRunning || server == nil && f.serverKnown:
		return nil
	case server != nil && server.ShowsHostKeys(), recorded == machines.Booted:
		return &Guest{machines.Booted, "it has printed its SSH host keys"}
	case f.node != nil || f.requests != nil && f.requests.client != nil:
		return &Guest{machines.Booted, "its kubelet has reached the API server"}
	case server == nil:
		return &Guest{machines.BootUnknown, "the cloud could not be asked for its SSH host keys"}
	}
	if like := machines.LikeWithHostKeys(f.machine, server, f.servers, f.neighbour); like != "" {
		return &Guest{machines.NotBooted, "it has printed no SSH host keys, although the guest of " + like + " has"}
	}
	if recorded == machines.NotBooted {
		return &Guest{machines.NotBooted, "it has printed no SSH host keys, although an earlier Machine's guest did"}
	}
	return &Guest{machines.BootUnknown, "it has printed no SSH host keys, but no like Machine is known to print them"}
}

// narrowByGuest sharpens the diagnosis of a server whose kubelet has left no trace.
func (f facts) narrowByGuest(d *Diagnosis) *Diagnosis {
	guest := f.guest()
	if guest == nil {
		return d
	}
	switch guest.State {
	case machines.Booted:
		d.Step, d.Cause = Kubelet, "the guest has booted, so Ignition has finished, but no Node has joined"
		if f.requests != nil {
			d.Cause = "the guest has booted, but no kubelet has asked for a certificate under the name " + f.nodeName()
		}
		d.Next = "Ignition has finished, and joining takes a few minutes more. After that, read the journals of the " +
			"kubelet and of machine-config-daemon-firstboot on the server. Usual causes: an image registry or the " +
			"API server on port 6443 cannot be reached, a wrong host name."
		d.Commands = append(f.journal(), d.Commands...)
	case machines.NotBooted:
		d.Cause = "the server runs, but its guest has not booted"
		d.Next = "A boot takes a few minutes. After that, Ignition has probably not finished: open the server's " +
			"console in the cloudscale.ch control panel. Usual causes: a wrong host or CA in the user data, " +
			"no network, a machine config server that cannot be reached on port 22623."
		d.Commands = nil
		if secret := machines.Spec(f.machine).Spec.UserDataSecret; secret != nil {
			d.Commands = []string{f.oc("edit", "secret", secret.Name)}
		}
	case machines.BootUnknown:
	}
	return d
}
