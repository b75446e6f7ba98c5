package inspect

import (
	"cmp"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const retries = " The provider tries again by itself."

// remedies says what a person does about each error class.
var remedies = map[fault.Class]string{
	fault.InvalidSpec:       "Correct that field in the MachineSet's template.",
	fault.InvalidStatus:     "Correct status.providerStatus, or remove it with the command in the message.",
	fault.UserData:          "Correct the Jsonnet template in that Secret." + retries,
	fault.Credentials:       "Put a valid read-write API token into the Secret." + retries,
	fault.SecretMissing:     "Create the Secret, or its key." + retries,
	fault.ProjectUnverified: "Check that the token is of the cluster's own project. Vouch for it only if you are sure.",
	fault.Quota:             "Ask cloudscale.ch to raise the project's quota, or delete orphans." + retries,
	fault.Refused:           "Act on the cloud's message, or ask cloudscale.ch's support about it." + retries,
	fault.NotFound:          "Check that all that the providerSpec names still exists in the project." + retries,
	fault.Throttled:         "Wait. If it lasts, look for another program that uses the same project." + retries,
	fault.CloudUnavailable:  "Check cloudscale.ch's status page, and the cluster's proxy and DNS." + retries,
	fault.CreateUnknown:     "Wait, and create no server by hand: the provider adopts the server if it appears, and otherwise tries again.",
	fault.GroupFull:         "Wait for the provider to pick another group. A group named in serverGroups has to be replaced by you.",
	fault.Ownership:         "Compare the server's tags with the Machine, and correct whichever is wrong. The provider leaves the server alone until then.",
	fault.ControlPlane:      "The provider never creates or deletes a control-plane server. Manage it with the tool that made the others.",
	fault.ServerMissing:     "Find out who deleted the server. It cannot come back, so the Machine has to be replaced.",
	fault.Breaker:           "Many servers vanished at once. Check the token's project in the control panel, and confirm only if they are really gone.",
	fault.Frozen:            "Someone has frozen all cloud writes. Lift the freeze once its reason has passed.",
	fault.DryRun:            "The provider runs with -dry-run. Restart it without that flag.",
	fault.TooLate:           "Remove the cause that it names.",
	fault.Kubernetes:        "Check the API server and the provider's RBAC rights." + retries,
	fault.LoadBalancer:      "Check the Machine's load balancer pools in the cloudscale.ch control panel." + retries,
	fault.VolumesAttached:   "Check that the CSI driver runs and detaches the volumes. The provider never deletes one.",
	fault.Conflict:          "Wait.",
	fault.Queued:            "Wait for the creates ahead of it.",
	fault.Waiting:           "Wait for the cloud.",
}

func (f facts) diagnoseFault(blocked *fault.Error) *Diagnosis {
	d := &Diagnosis{
		Step: Cloud, Stuck: !blocked.Class.Routine(), Since: f.falseSince(machines.CloudReconciled), Class: blocked.Class, Cause: blocked.Message,
		Next: cmp.Or(remedies[blocked.Class], "The provider is newer than this plugin. Read the Machine's events."),
	}
	spec := machines.Spec(f.machine).Spec
	switch blocked.Class {
	case fault.InvalidSpec:
		if f.set != nil {
			d.Commands = []string{f.oc("edit", "machinesets.machine.openshift.io/"+f.set.Name)}
		}
	case fault.UserData:
		if spec.UserDataSecret != nil {
			d.Commands = []string{f.oc("edit", "secret", spec.UserDataSecret.Name)}
		}
	case fault.Credentials:
		if source, err := projects.SourceOf(f.machine); err == nil && source.Secret != "" {
			d.Commands = []string{f.oc("set", "data", "secret/"+source.Secret, "--from-file="+projects.TokenKey+"=TOKEN_FILE")}
		}
	case fault.Quota, fault.Ownership:
		d.Commands = []string{f.oc("cloudscale", "orphans")}
	case fault.SecretMissing, fault.ProjectUnverified, fault.NotFound, fault.CloudUnavailable:
		d.Commands = f.doctor()
	case fault.Frozen:
		d.Commands = []string{f.oc("annotate", "configmap", safety.ConfigMapName, safety.FreezeAnnotation+"-")}
	case fault.Breaker:
		d.Commands = append(f.doctor(), f.oc("annotate", "configmap", safety.ConfigMapName, safety.ConfirmAnnotation+"=true"))
	case fault.ControlPlane:
		d.Step = ControlPlane
	case fault.Kubernetes, fault.DryRun:
		d.Step = Provider
	case fault.LoadBalancer:
		d.Step = Pools
	case fault.VolumesAttached:
		d.Step, d.Commands = Volumes, []string{ocIn("", "get", "volumeattachments") + " | grep -F " + f.nodeName()}
	}
	return d
}
