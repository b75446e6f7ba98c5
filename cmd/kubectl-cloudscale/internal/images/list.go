package images

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Image is a custom image and its users.
type Image struct {
	Name      string    `json:"name"`
	UUID      string    `json:"uuid"`
	Slug      string    `json:"slug"`
	CreatedAt time.Time `json:"createdAt"`
	Zones     []string  `json:"zones"`
	SizeGB    int       `json:"sizeGB"`
	// WinsSlug is set on the image that custom:<slug> stands for, in every zone.
	WinsSlug bool  `json:"winsSlug"`
	UsedBy   Users `json:"usedBy"`
}

// Import is the state of an import. It never holds the URL.
type Import struct {
	Name   string `json:"name"`
	UUID   string `json:"uuid"`
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}

// Project is the images of one project.
type Project struct {
	// Token says where the token is that it was read with.
	Token  string  `json:"token"`
	Images []Image `json:"images"`
	// Imports are under way, or failed within seven days.
	Imports  []Import `json:"imports"`
	Warnings []string `json:"warnings,omitempty"`
}

// Listing is the images of all projects.
type Listing struct {
	Projects []Project `json:"projects"`
}

// List describes every custom image, by slug and then newest first.
func (m Manager) List(ctx context.Context) (*Listing, error) {
	surveys, err := m.surveyAll(ctx)
	if err != nil {
		return nil, err
	}
	listing := &Listing{}
	for _, s := range surveys {
		project := Project{Token: s.sources[0].String(), Images: s.describe(), Imports: []Import{}}
		for _, image := range project.Images {
			if image.WinsSlug {
				project.Warnings = append(project.Warnings, s.strandedBy(image)...)
			}
		}
		for _, i := range s.imports {
			if i.InProgress() || i.Failed() {
				project.Imports = append(project.Imports, describeImport(i))
			}
		}
		listing.Projects = append(listing.Projects, project)
	}
	return listing, nil
}

func (s *survey) describe() []Image {
	images, usage := []Image{}, s.usage()
	for _, image := range s.images {
		images = append(images, Image{
			Name: image.Name, UUID: image.UUID, Slug: image.Slug, CreatedAt: image.CreatedAt, Zones: zonesOf(image),
			SizeGB: image.SizeGB, WinsSlug: s.winner(image.Slug) == image, UsedBy: *usage[image.UUID],
		})
	}
	slices.SortStableFunc(images, func(a, b Image) int { return cmp.Compare(a.Slug, b.Slug) })
	return images
}

func describeImport(i *cloud.ImportDetails) Import {
	return Import{Name: i.Name, UUID: i.UUID, Status: i.Status, Error: i.Failure}
}

// strandedBy describes each zone that uses the winner's slug and lacks the winner.
func (s *survey) strandedBy(winner Image) (warnings []string) {
	users := s.zoneUsers(winner.Slug)
	for _, zone := range slices.Sorted(maps.Keys(users)) {
		if zone != "" && len(winner.Zones) > 0 && !slices.Contains(winner.Zones, zone) {
			warnings = append(warnings, fmt.Sprintf(
				"%s uses %s in zone %s, but the newest image with that slug is not there. Import it for all its zones.",
				users[zone], bootimage.Prefix+winner.Slug, zone))
		}
	}
	return warnings
}
