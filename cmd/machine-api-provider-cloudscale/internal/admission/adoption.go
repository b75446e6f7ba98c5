package admission

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// lookupTimeout ends the search before the API server stops waiting, so that the warnings still arrive.
const lookupTimeout = 3 * time.Second

// mayAdopt is false only if the new Machine is known to have no server. The spec of an adopted Machine
// need not describe its server, and one that is restored from a backup must come back as it was.
func (v *Validator) mayAdopt(ctx context.Context, machine *machinev1.Machine) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	node := client.ObjectKey{Name: machine.Name}
	if machines.Provisioned(machine) || !apierrors.IsNotFound(v.Live.Get(ctx, node, &corev1.Node{})) {
		return true
	}
	entry, err := v.Projects.ForMachine(ctx, machine)
	if err != nil {
		// A Secret may yet be created, but a Machine that names no token can never look for a server.
		return entry.Source.Secret != "" || !fault.Is(err, fault.InvalidSpec, fault.SecretMissing)
	}
	servers, err := entry.Project.Servers.Since(ctx, time.Now())
	return err != nil || len(servers.Where(func(server *cloud.Server) bool {
		return server.Tags[machines.NameTag] == machine.Name && server.Tags[machines.ClusterTag] == machines.ClusterID(machine)
	})) > 0
}
