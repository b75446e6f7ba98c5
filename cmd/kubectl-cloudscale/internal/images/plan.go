package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// slugTag on an import gives its slug, which the API does not tell.
const slugTag = "machine-api-provider-cloudscale_image_slug"

// Plan is an import before it is sent, and then what came of it. Of the URL it shows only the host.
type Plan struct {
	Token            string   `json:"token"`
	Host             string   `json:"host"`
	Name             string   `json:"name"`
	Slug             string   `json:"slug"`
	Zones            []string `json:"zones"`
	Format           string   `json:"format"`
	UserDataHandling string   `json:"userDataHandling"`
	Firmware         string   `json:"firmware"`
	// Supersedes is the image that has the slug now.
	Supersedes *Image   `json:"supersedes,omitempty"`
	Warnings   []string `json:"warnings"`
	// Refusals say why it is not sent.
	Refusals []string `json:"refusals,omitempty"`
	// Import is set once there is one. An earlier run may have started it.
	Import *Import `json:"import,omitempty"`

	options ImportOptions
	access  access
	offered []string
}

// PlanImport fills in the defaults, and changes nothing.
func (m Manager) PlanImport(ctx context.Context, request Request) (*Plan, error) {
	surveys, err := m.surveyAll(ctx)
	if err != nil {
		return nil, err
	}
	o, now := request.options, m.Clock.Now()
	s, slug, err := chooseTarget(surveys, o.Slug)
	if err != nil {
		return nil, err
	}
	plan := &Plan{
		Token: s.sources[0].String(), Host: request.host, Slug: slug, Zones: o.Zones,
		// Only a name of its own tells its servers from those of other images with the slug.
		Name:   cmp.Or(o.Name, slug+now.UTC().Format("-20060102-150405")),
		Format: cmp.Or(o.Format, Formats[0]), UserDataHandling: cmp.Or(o.UserDataHandling, UserDataHandlings[0]),
		Firmware: cmp.Or(o.Firmware, Firmwares[0]),
		options:  o, access: s.access,
	}
	if plan.offered, err = offeredZones(ctx, s.project); err != nil {
		return nil, err
	}
	if err := plan.chooseZones(s); err != nil {
		return nil, err
	}
	for _, image := range s.describe() {
		if image.WinsSlug && image.Slug == slug {
			plan.Supersedes = &image
			plan.Firmware = cmp.Or(o.Firmware, s.image(image.UUID).FirmwareType, Firmwares[0])
		}
	}
	plan.review(s, now)
	return plan, nil
}

// chooseTarget picks the project and the slug, where the specs leave no doubt.
func chooseTarget(surveys []*survey, slug string) (*survey, string, error) {
	if slug == "" {
		slugs := templateSlugs(surveys)
		if len(slugs) == 0 {
			return nil, "", errors.New("no MachineSet names an image by slug; give --slug")
		} else if len(slugs) > 1 {
			return nil, "", fmt.Errorf("the MachineSets use the slugs %s; give --slug", strings.Join(slugs, ", "))
		}
		slug = slugs[0]
	}
	count := len(surveys)
	if count > 1 {
		surveys = slices.DeleteFunc(slices.Clone(surveys), func(s *survey) bool { return len(s.zoneUsers(slug)) == 0 })
	}
	if len(surveys) != 1 {
		return nil, "", fmt.Errorf("the Machines are in %d projects; choose one with --token-secret", count)
	}
	return surveys[0], slug, nil
}

func templateSlugs(surveys []*survey) []string {
	slugs := map[string]bool{}
	for _, s := range surveys {
		for _, spec := range s.specs {
			if slug, ok := strings.CutPrefix(spec.image, bootimage.Prefix); ok && slug != "" && spec.set != nil {
				slugs[slug] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(slugs))
}

func offeredZones(ctx context.Context, project *cloud.Project) ([]string, error) {
	flavors, err := project.Flavors.All(ctx)
	zones := map[string]bool{}
	for _, flavor := range flavors {
		for _, zone := range flavor.Zones {
			zones[zone.Slug] = true
		}
	}
	return slices.Sorted(maps.Keys(zones)), err
}

func (p *Plan) chooseZones(s *survey) error {
	for _, zone := range slices.Concat(p.Zones, p.options.DropZones) {
		if !slices.Contains(p.offered, zone) {
			return fmt.Errorf("the cloud has no zone %q, only %s", zone, strings.Join(p.offered, ", "))
		}
	}
	if len(p.Zones) == 0 {
		p.Zones = slices.Sorted(maps.Keys(p.neededZones(s)))
	}
	if len(p.Zones) == 0 {
		return fmt.Errorf("no zone uses %s yet; give --zone with one or more of %s",
			bootimage.Prefix+p.Slug, strings.Join(p.offered, ", "))
	}
	return nil
}

// neededZones says for each zone why the image must be there: the newest image takes the slug in all of them.
func (p *Plan) neededZones(s *survey) map[string]string {
	needed, users, current := map[string]string{}, s.zoneUsers(p.Slug), s.winner(p.Slug)
	for _, zone := range p.offered {
		hasSlug := current != nil && slices.Contains(zonesOf(current), zone)
		switch {
		case users[zone] != "":
			needed[zone] = users[zone] + " uses the slug there"
		case users[""] != "" && (hasSlug || current == nil):
			needed[zone] = users[""] + " uses the slug in the project's default zone, which may be this one"
		case hasSlug && !slices.Contains(p.options.DropZones, zone):
			needed[zone] = "another cluster may use the slug there. If none does, give --drop-zone " + zone
		}
	}
	return needed
}

// review compares the plan with the project as it is now.
func (p *Plan) review(s *survey, now time.Time) {
	p.Warnings = []string{"The cloud shows the URL to every token of this project for seven days. " +
		"Let a signed URL expire soon."}
	p.Refusals = nil
	for _, other := range s.imports {
		switch {
		case !other.InProgress() || other.Tags[slugTag] != p.Slug:
		case other.IsOf(p.options.URL):
			p.Name, p.Import = other.Name, new(describeImport(other))
		default:
			p.Warnings = append(p.Warnings,
				fmt.Sprintf("Image %s is being imported with the same slug, from another URL.", other.Name))
		}
	}
	needed := p.neededZones(s)
	for _, zone := range slices.Sorted(maps.Keys(needed)) {
		if !slices.Contains(p.Zones, zone) || slices.Contains(p.options.DropZones, zone) {
			p.Refusals = append(p.Refusals, fmt.Sprintf("Zone %s would lose %s: %s.",
				zone, bootimage.Prefix+p.Slug, needed[zone]))
		}
	}
	for _, spec := range s.specs {
		if spec.set == nil || spec.image != bootimage.Prefix+p.Slug {
			continue
		}
		if settings := replacement.SettingsOf(spec.set, now); settings.OnImage && settings.Declared != replacement.Off {
			p.Warnings = append(p.Warnings,
				fmt.Sprintf("%s follows its image, so its rolling replacement will replace every Machine.", spec))
		}
	}
}
