package pools

import (
	"context"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// floatingIPPatience is the longest that a deletion waits for the sake of a warning.
const floatingIPPatience = 10 * time.Second

// WarnOfFloatingIPs is a step of a Machine's deletion that never holds it. All deletions share one list a minute.
func (d *Deletion) WarnOfFloatingIPs(ctx context.Context, machine *machinev1.Machine, project *cloud.Project, server *cloud.Server) error {
	if server == nil || machines.Status(machine).Timeline.DeleteRequested != nil {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, floatingIPPatience)
	defer cancel()
	all, err := project.FloatingIPs().Recent(patient)
	if err != nil {
		log.FromContext(ctx).V(1).Info("The server is deleted without knowing whether it holds a floating IP", "error", err)
	}
	var held []string
	for network, ip := range all {
		if ip.Server.UUID == server.UUID {
			held = append(held, network)
		}
	}
	slices.Sort(held)
	warning := events.Warning("FloatingIPAssigned", "Server %s is about to be deleted and holds the floating IP %s, "+
		"which then leads nowhere until it is assigned anew", server.Name, strings.Join(held, ", "))
	if len(held) > 0 && d.events.EmitOnce(ctx, machine, warning) {
		d.options.Observer.FloatingIPAbandoned()
	}
	return nil
}
