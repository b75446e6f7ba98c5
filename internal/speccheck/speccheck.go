// Package speccheck checks a providerSpec against what the cloud offers, from shared catalogues.
package speccheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/google/uuid"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const customImagePrefix = "custom:"

// Check returns what the spec names that the token's project lacks. A problem is reported only from a
// list that began after the moment, which must come from time.Now or be zero for any list at hand.
func Check(ctx context.Context, project *cloud.Project, spec providerspec.Spec, moment time.Time) (providerspec.Problems, error) {
	c := &checker{spec: spec, moment: moment}
	consult(ctx, c, project.Flavors.Since, c.flavor)
	if len(c.problems) > 0 && c.problems[0].Field == "zone" {
		c.spec.Zone = "" // Everything else would be reported as in the wrong zone.
	}
	if isCustom(spec.Image) {
		consult(ctx, c, project.CustomImages.Since, c.customImage)
	} else {
		consult(ctx, c, project.Images.Since, c.stockImage)
	}
	if slices.ContainsFunc(spec.Interfaces, func(nic providerspec.Interface) bool { return !nic.IsPublic() }) {
		consult(ctx, c, project.Networks.Since, c.interfaces)
	}
	if len(spec.ServerGroups) > 0 {
		consult(ctx, c, project.Groups.Since, c.serverGroups)
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.problems, nil
}

type checker struct {
	spec     providerspec.Spec
	moment   time.Time
	problems providerspec.Problems
	err      error
}

// consult judges by the list at hand, and again by a fresh one if that finds fault.
func consult[T any](ctx context.Context, c *checker, since func(context.Context, time.Time) (map[string]*T, error), judge func(map[string]*T)) {
	known := len(c.problems)
	for _, moment := range []time.Time{{}, c.moment} {
		if c.err != nil {
			return
		}
		var items map[string]*T
		items, c.err = since(ctx, moment)
		if c.err == nil {
			c.problems = c.problems[:known]
			if judge(items); len(c.problems) == known {
				return
			}
		}
	}
}

func (c *checker) report(field, suggestion, format string, args ...any) {
	c.problems = append(c.problems, providerspec.Problem{Field: field, Message: fmt.Sprintf(format, args...), Suggestion: suggestion})
}

// outside reports whether the spec's zone is not among the zones. An empty list says nothing.
func (c *checker) outside(zones ...cloud.Slug) bool {
	return c.spec.Zone != "" && len(zones) > 0 && !slices.Contains(zones, cloud.Slug{Slug: c.spec.Zone})
}

func (c *checker) flavor(flavors map[string]*cloud.Flavor) {
	if len(flavors) == 0 {
		c.err = fault.New(fault.CloudUnavailable, "the cloud lists no flavors at all")
		return
	}
	var zones []cloud.Slug
	for _, flavor := range flavors {
		zones = append(zones, flavor.Zones...)
	}
	switch flavor := flavors[c.spec.Flavor]; {
	case c.outside(zones...):
		var slugs []string
		for _, zone := range zones {
			slugs = append(slugs, zone.Slug)
		}
		c.report("zone", closest(c.spec.Zone, slugs), "the cloud has no zone %q", c.spec.Zone)
	case flavor == nil:
		c.report("flavor", closest(c.spec.Flavor, slices.Collect(maps.Keys(flavors))), "the cloud has no flavor %q", c.spec.Flavor)
	case c.outside(flavor.Zones...):
		c.report("flavor", "", "%q is not offered in zone %s", c.spec.Flavor, c.spec.Zone)
	}
}

func isCustom(image string) bool {
	return strings.HasPrefix(image, customImagePrefix) || uuid.Validate(image) == nil
}

func (c *checker) stockImage(images map[string]*cloud.Image) {
	switch image := images[c.spec.Image]; {
	case image == nil:
		suggestion := cmp.Or(closest(c.spec.Image, slices.Collect(maps.Keys(images))), "a custom image is written custom:<slug>")
		c.report("image", suggestion, "the cloud has no stock image %q", c.spec.Image)
	case c.outside(image.Zones...):
		c.report("image", "", "%q is not offered in zone %s", c.spec.Image, c.spec.Zone)
	}
}

func (c *checker) customImage(images map[string]*cloud.CustomImage) {
	var names []string
	found := false
	for _, image := range images {
		names = append(names, customImagePrefix+image.Slug)
		if customImagePrefix+image.Slug == c.spec.Image || strings.EqualFold(image.UUID, c.spec.Image) {
			found = true
			if !c.outside(image.Zones...) {
				return
			}
		}
	}
	if found {
		c.report("image", "import it there too", "%q does not exist in zone %s", c.spec.Image, c.spec.Zone)
	} else {
		c.report("image", closest(c.spec.Image, names), "the project has no custom image %q", c.spec.Image)
	}
}

func (c *checker) interfaces(networks map[string]*cloud.Network) {
	for i, nic := range c.spec.Interfaces {
		if nic.IsPublic() {
			continue
		}
		var chosen *cloud.Network
		check := func(field, kind, id string) {
			if id == "" {
				return
			}
			network := cloud.NetworkOf(networks, id)
			switch {
			case network == nil || strings.EqualFold(network.UUID, id) != (kind == "network"):
				c.report(field, "", "the project has no %s %q", kind, id)
			case c.outside(network.Zone):
				c.report(field, "", "the %s is in zone %s, not %s", kind, network.Zone.Slug, c.spec.Zone)
			case chosen != nil && chosen != network:
				c.report(field, "", "the subnet is not in network %s", chosen.UUID)
			default:
				chosen = network
			}
		}
		check(fmt.Sprintf("interfaces[%d].networkUUID", i), "network", nic.NetworkUUID)
		for j, address := range nic.Addresses {
			check(fmt.Sprintf("interfaces[%d].addresses[%d].subnetUUID", i, j), "subnet", address.SubnetUUID)
		}
	}
}

func (c *checker) serverGroups(groups map[string]*cloud.ServerGroup) {
	for i, id := range c.spec.ServerGroups {
		field := fmt.Sprintf("serverGroups[%d]", i)
		switch group := groups[strings.ToLower(id)]; {
		case group == nil:
			c.report(field, "", "the project has no server group %q", id)
		case c.outside(group.Zone):
			c.report(field, "", "the group is in zone %s, not %s", group.Zone.Slug, c.spec.Zone)
		}
	}
}

// closest suggests the nearest of the choices, if one is near enough to be what was meant.
func closest(given string, choices []string) string {
	best, bestDistance := "", len(given)/3+2
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if distance := levenshtein.ComputeDistance(strings.ToLower(given), choice); distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}
