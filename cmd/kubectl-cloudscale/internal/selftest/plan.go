package selftest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const (
	// burstSize creates are sent at once. Three tell a serial cloud from a slow moment better than two.
	burstSize = 3
	// Servers is how many servers a run creates, and Probes how many further creates it expects to be refused.
	Servers, Probes = cloud.GroupCapacity + burstSize, 3
	// RootVolumeGB is the least that the API allows.
	RootVolumeGB = 10
)

// Size is what the servers are created from.
type Size struct {
	Flavor string `json:"flavor"`
	Image  string `json:"image"`
	Zone   string `json:"zone"`
}

// Plan is what a run is about to do.
type Plan struct {
	Run  string
	Size Size
	// ProjectServers names the project's servers. The API does not tell a project's name, so a person
	// recognises it by these. They are no part of the Result.
	ProjectServers []string
	// Leftovers is what earlier runs left. It is removed first.
	Leftovers []Resource
}

func (t *SelfTest) readProject(ctx context.Context) error {
	t.options.Progress.Step("Reading the project")
	servers, err := t.project.ListTagged(ctx, collections[server])
	if err != nil {
		return fmt.Errorf("listing servers: %w", err)
	}
	for _, other := range slices.DeleteFunc(servers, ofSelfTest) {
		t.Plan.ProjectServers = append(t.Plan.ProjectServers, other.Name)
	}
	slices.Sort(t.Plan.ProjectServers)
	if t.options.CleanupOnly {
		return nil
	}
	flavors, err := t.project.Flavors.All(ctx)
	if err != nil {
		return fmt.Errorf("listing flavors: %w", err)
	}
	images, err := t.project.Images.All(ctx)
	if err != nil {
		return fmt.Errorf("listing images: %w", err)
	}
	t.Plan.Size, err = chooseSize(t.options.Size, flavors, images)
	return err
}

// chooseSize fills in the smallest flavor, the newest Debian or else any image, and a zone that has both.
func chooseSize(wanted Size, flavors map[string]*cloud.Flavor, images map[string]*cloud.Image) (Size, error) {
	flavorChoices, err := narrow(flavors, "flavor", wanted.Flavor)
	if err != nil {
		return Size{}, err
	}
	imageChoices, err := narrow(images, "stock image", wanted.Image)
	if err != nil {
		return Size{}, err
	}
	slices.SortFunc(flavorChoices, func(a, b *cloud.Flavor) int {
		return cmp.Or(cmp.Compare(a.GPU.Count, b.GPU.Count), cmp.Compare(a.MemoryGB, b.MemoryGB),
			cmp.Compare(a.VCPUs, b.VCPUs), cmp.Compare(a.Slug, b.Slug))
	})
	slices.SortFunc(imageChoices, func(a, b *cloud.Image) int {
		return cmp.Or(cmp.Compare(debianRelease(b), debianRelease(a)), cmp.Compare(b.Slug, a.Slug))
	})
	for _, flavor := range flavorChoices {
		for _, image := range imageChoices {
			i := slices.IndexFunc(flavor.Zones, func(zone cloud.Slug) bool {
				return slices.Contains(image.Zones, zone) && (wanted.Zone == "" || wanted.Zone == zone.Slug)
			})
			if i >= 0 {
				return Size{Flavor: flavor.Slug, Image: image.Slug, Zone: flavor.Zones[i].Slug}, nil
			}
		}
	}
	return Size{}, fmt.Errorf("the cloud does not offer %s with %s in %s", cmp.Or(wanted.Flavor, "any flavor"),
		cmp.Or(wanted.Image, "any image"), cmp.Or(wanted.Zone, "any zone"))
}

// narrow returns the wanted entry of a catalogue, or all if none is wanted.
func narrow[T any](catalogue map[string]*T, noun, wanted string) ([]*T, error) {
	switch {
	case wanted == "":
		return slices.Collect(maps.Values(catalogue)), nil
	case catalogue[wanted] == nil:
		offered := strings.Join(slices.Sorted(maps.Keys(catalogue)), ", ")
		return nil, fmt.Errorf("the cloud has no %s %q; it offers %s", noun, wanted, offered)
	default:
		return []*T{catalogue[wanted]}, nil
	}
}

// debianRelease is zero for any other image. Debian fits the smallest root volume and needs no licence.
func debianRelease(image *cloud.Image) (release int) {
	_, _ = fmt.Sscanf(image.Slug, "debian-%d", &release)
	return release
}
