package machinesets

import (
	"context"
	"maps"
	"slices"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Finding is the drift of one Machine.
type Finding struct {
	Machine *machinev1.Machine
	// Server is nil if the Machine has none, or the cloud has not been read.
	Server *cloud.Server
	Drift  specdiff.Report
	// Complete is false if a list was missing, or lacked the Machine's server, so that Drift may lack something.
	Complete bool
	// Current is true if it is complete and the server list is recent.
	Current bool
}

// Survey compares the Machines with the set, which may be nil, and with the lists that the provider keeps anyway.
func Survey(ctx context.Context, registry *projects.Registry, set *machinev1.MachineSet, members []*machinev1.Machine) []Finding {
	opened := map[projects.Source]*cloud.Project{}
	templateByUUID := set != nil && specdiff.ImageByUUID(machines.Spec(machines.FromTemplate(set)).Spec)
	findings := make([]Finding, 0, len(members))
	for _, machine := range members {
		finding, known := Finding{Machine: machine, Complete: true, Current: true}, specdiff.Cloud{}
		if machines.Provisioned(machine) {
			source, err := projects.SourceOf(machine)
			if _, tried := opened[source]; err == nil && !tried {
				opened[source], _ = registry.For(ctx, source) // The Machine itself reports a missing token.
			}
			finding.Complete, finding.Current = false, false
			if project := opened[source]; err == nil && project != nil {
				known = finding.look(ctx, project, templateByUUID)
			}
		}
		finding.Server, finding.Drift = known.Server, specdiff.Compare(set, machine, known)
		findings = append(findings, finding)
	}
	return findings
}

func (f *Finding) look(ctx context.Context, project *cloud.Project, templateByUUID bool) specdiff.Cloud {
	servers, readAt, usable := project.Servers.Cached()
	known := specdiff.Cloud{Server: specdiff.ServerOf(f.Machine, servers)}
	var groupsErr, imagesErr error
	if known.Server != nil && len(known.Server.ServerGroups) > 0 {
		known.Groups, groupsErr = project.Groups.All(ctx)
	}
	if known.Server != nil && (templateByUUID || specdiff.ImageByUUID(machines.Spec(f.Machine).Spec)) {
		known.CustomImages, imagesErr = project.CustomImages.All(ctx)
	}
	// A token of another project lists no server of ours. One that saw the server shows that a deletion took it.
	deleted := machines.Deleting(f.Machine) && machines.Status(f.Machine).SeenWith == project.Fingerprint()
	accounted := known.Server != nil || deleted || specdiff.Serverless(f.Machine)
	f.Complete = !readAt.IsZero() && accounted && groupsErr == nil && imagesErr == nil
	f.Current = f.Complete && usable
	return known
}

// Board holds the result of the latest reconcile of each set, for the metrics. The zero value is empty.
type Board[T any] struct {
	mu      sync.Mutex
	results map[client.ObjectKey]T
}

// Post replaces the set's result.
func (b *Board[T]) Post(set client.ObjectKey, result T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.results == nil {
		b.results = map[client.ObjectKey]T{}
	}
	b.results[set] = result
}

// Remove drops the set's result.
func (b *Board[T]) Remove(set client.ObjectKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.results, set)
}

// All returns every result, in no order.
func (b *Board[T]) All() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.results))
}
