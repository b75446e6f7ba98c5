package cloudsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// DefaultZone is where the API puts an object whose request names no zone.
const DefaultZone = "rma1"

var zones = []string{"lpg1", "rma1"}

func regionOf(zone string) string { return strings.TrimRight(zone, "0123456789") }

type flavorSize struct {
	Slug      string `json:"slug"`
	Name      string `json:"name"`
	VCPUCount int    `json:"vcpu_count"`
	MemoryGB  int    `json:"memory_gb"`
}

type flavor struct {
	flavorSize
	GPU   *gpu       `json:"gpu"`
	Zones []wireSlug `json:"zones"`
}

type gpu struct {
	Name         string `json:"name"`
	Count        int    `json:"count"`
	VRAMPerGPUGB int    `json:"vram_per_gpu_gb"`
	TotalVRAMGB  int    `json:"total_vram_gb"`
}

func stockFlavors() []flavor {
	var flavors []flavor
	family := func(name string, sizes [][2]int) {
		for _, size := range sizes {
			title := fmt.Sprintf("%s-%d-%d", name, size[0], size[1])
			flavors = append(flavors, flavor{flavorSize{strings.ToLower(title), title, size[1], size[0]}, nil, slugs(zones)})
		}
	}
	family("Flex", [][2]int{{4, 1}, {4, 2}, {4, 4}, {8, 2}, {8, 4}, {16, 4}, {16, 8}, {32, 4}, {32, 8}, {64, 8}, {64, 16}})
	family("Plus", [][2]int{{8, 2}, {8, 4}, {12, 3}, {16, 4}, {16, 8}, {24, 6}, {32, 8}, {32, 16}, {48, 12}, {64, 16}, {128, 32}, {192, 96}})
	return append(flavors, flavor{
		flavorSize{"gpu2-128-16-1-200", "GPU2-128-16-1-200", 16, 128},
		&gpu{"NVIDIA RTX PRO 6000 Max-Q", 1, 96, 96},
		slugs(zones),
	})
}

func (p *Project) findFlavor(slug string) (flavor, bool) {
	i := slices.IndexFunc(p.flavors, func(f flavor) bool { return f.Slug == slug })
	if i < 0 {
		return flavor{}, false
	}
	return p.flavors[i], true
}

// readFlavor returns the request's flavor, which must be offered in the zone.
func (p *Project) readFlavor(f *form, zone string) flavorSize {
	slug := f.text("flavor", "")
	found, ok := p.findFlavor(slug)
	if !ok {
		f.fail("flavor", "%q is not a valid choice.", slug)
	} else if slices.Contains(zones, zone) && !slices.Contains(found.Zones, wireSlug{zone}) {
		p.mismatch(f, "flavor", "The flavor %s is not available in zone %s.", slug, zone)
	}
	return found.flavorSize
}

type image struct {
	Slug            string  `json:"slug"`
	Name            string  `json:"name"`
	OperatingSystem *string `json:"operating_system"`
	DefaultUsername *string `json:"default_username"`
}

var stockImages = []image{
	{"debian-11", "Debian 11", orNull("Debian"), orNull("debian")},
	{"debian-12", "Debian 12", orNull("Debian"), orNull("debian")},
	{"debian-13", "Debian 13", orNull("Debian"), orNull("debian")},
	{"ubuntu-22.04", "Ubuntu 22.04 LTS", orNull("Ubuntu"), orNull("ubuntu")},
	{"ubuntu-24.04", "Ubuntu 24.04 LTS", orNull("Ubuntu"), orNull("ubuntu")},
}

// findImage resolves a stock slug, "custom:<slug>" or a custom image's UUID.
// Of several custom images with one slug, the newest counts.
func (p *Project) findImage(name string) (found image, inZones []string) {
	for _, stock := range stockImages {
		if stock.Slug == name {
			return stock, zones
		}
	}
	for _, custom := range slices.Backward(p.customImages.rows) {
		if name == custom.UUID || custom.Slug != "" && name == customPrefix+custom.Slug {
			return image{Slug: customPrefix + custom.Slug, Name: custom.Name}, custom.Zones
		}
	}
	return image{}, nil
}

func (p *Project) listFlavors(*call) reply { return respond(http.StatusOK, p.flavors) }

func (p *Project) listImages(*call) reply {
	type wireImage struct {
		image
		Zones []wireSlug `json:"zones"`
	}
	return respond(http.StatusOK, convert(stockImages, func(i image) wireImage { return wireImage{i, slugs(zones)} }))
}

func (p *Project) listRegions(*call) reply {
	type wireRegion struct {
		Slug  string     `json:"slug"`
		Zones []wireSlug `json:"zones"`
	}
	return respond(http.StatusOK, convert(zones, func(zone string) wireRegion { return wireRegion{regionOf(zone), []wireSlug{{zone}}} }))
}
