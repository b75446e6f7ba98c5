package speccheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// The kinds of things that a spec names by UUID.
const (
	networkKind = "network"
	subnetKind  = "subnet"
	groupKind   = "server group"
)

type reference struct{ field, kind, uuid string }

func referencesOf(index int, nic providerspec.Interface) []reference {
	if nic.IsPublic() {
		return nil
	}
	references := []reference{{fmt.Sprintf("interfaces[%d].networkUUID", index), networkKind, nic.NetworkUUID}}
	for i, address := range nic.Addresses {
		field := fmt.Sprintf("interfaces[%d].addresses[%d].subnetUUID", index, i)
		references = append(references, reference{field, subnetKind, address.SubnetUUID})
	}
	return slices.DeleteFunc(references, func(r reference) bool { return r.uuid == "" })
}

func (r reference) usedBy(server *cloud.Server) bool {
	used := map[string][]cloud.Ref{groupKind: server.ServerGroups}
	for _, nic := range server.Interfaces {
		if nic.IsPublic() {
			continue
		}
		used[networkKind] = append(used[networkKind], nic.Network)
		for _, address := range nic.Addresses {
			used[subnetKind] = append(used[subnetKind], address.Subnet)
		}
	}
	return slices.Contains(used[r.kind], cloud.Ref{UUID: strings.ToLower(r.uuid)})
}

// reportMissing reports what a list of that length lacks. The list is doubted if it is empty, or if a
// server contradicts it.
func (c *checker) reportMissing(ctx context.Context, missing reference, listed int) error {
	servers, err := c.project.Servers.Current(ctx)
	if err != nil {
		return err
	}
	c.report(missing.field, "", "the project has no %s %q", missing.kind, missing.uuid)
	switch {
	case len(servers.Where(missing.usedBy)) > 0:
		c.doubt("a server uses it although the list lacks it")
	case listed == 0:
		c.doubt("the list of " + missing.kind + "s is empty")
	}
	return nil
}

func (c *checker) interfaces(ctx context.Context, fresh freshness) error {
	networks, err := read(ctx, c.project.Networks, fresh, c.moment)
	for i := 0; i < len(c.spec.Interfaces) && err == nil; i++ {
		err = c.judgeInterface(ctx, referencesOf(i, c.spec.Interfaces[i]), networks)
	}
	return err
}

func (c *checker) judgeInterface(ctx context.Context, named []reference, networks map[string]*cloud.Network) error {
	var chosen *cloud.Network
	for _, r := range named {
		switch network := cloud.NetworkOf(networks, r.uuid); {
		case network == nil || strings.EqualFold(network.UUID, r.uuid) != (r.kind == networkKind):
			if err := c.reportMissing(ctx, r, len(networks)); err != nil {
				return err
			}
		case c.outside(network.Zone):
			c.report(r.field, "", "the %s is in zone %s, not %s", r.kind, network.Zone.Slug, c.spec.Zone)
		case chosen != nil && chosen != network:
			c.report(r.field, "", "the subnet is not in network %s", chosen.UUID)
		default:
			chosen = network
		}
	}
	return nil
}

func (c *checker) serverGroups(ctx context.Context, fresh freshness) error {
	groups, err := read(ctx, c.project.Groups, fresh, c.moment)
	for i := 0; i < len(c.spec.ServerGroups) && err == nil; i++ {
		r := reference{fmt.Sprintf("serverGroups[%d]", i), groupKind, c.spec.ServerGroups[i]}
		switch group := groups[strings.ToLower(r.uuid)]; {
		case group == nil:
			err = c.reportMissing(ctx, r, len(groups))
		case c.outside(group.Zone):
			c.report(r.field, "", "the group is in zone %s, not %s", group.Zone.Slug, c.spec.Zone)
		}
	}
	return err
}

// checkWithPools is Check for a set. A create leaves the pools out, as no Machine is failed over them.
func checkWithPools(
	ctx context.Context, project *cloud.Project, spec providerspec.Spec, moment time.Time,
) (Result, error) {
	result, err := Check(ctx, project, spec, moment)
	c := &checker{Result: result, project: project, spec: spec, moment: moment, err: err}
	if len(spec.LoadBalancerPools) > 0 {
		c.consult(ctx, c.pools)
	}
	return c.Result, c.err
}

func (c *checker) pools(ctx context.Context, fresh freshness) error {
	pools, err := read(ctx, c.project.Pools(), fresh, c.moment)
	if err != nil {
		return err
	}
	for i, entry := range c.spec.LoadBalancerPools {
		if pools[machines.CanonicalPool(entry).UUID] == nil {
			c.report(fmt.Sprintf("loadBalancerPools[%d].uuid", i), "", "the project has no pool %q", entry.UUID)
		}
	}
	return nil
}
