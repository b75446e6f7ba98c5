package speccheck

import (
	"context"
	"maps"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// flavor checks the zone too, as the flavors name every zone.
func (c *checker) flavor(ctx context.Context, fresh freshness) error {
	flavors, err := read(ctx, c.project.Flavors, fresh, c.moment)
	if err != nil {
		return err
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
		suggestion := closest(c.spec.Flavor, slices.Collect(maps.Keys(flavors)))
		c.report("flavor", suggestion, "the cloud has no flavor %q", c.spec.Flavor)
	case c.outside(flavor.Zones...):
		c.report("flavor", "", "%q is not offered in zone %s", c.spec.Flavor, c.spec.Zone)
	}
	return nil
}
