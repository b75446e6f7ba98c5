package images

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// PruneOptions narrow a pruning.
type PruneOptions struct {
	// Only holds names or UUIDs. Empty means all images.
	Only []string
	// Grace is how long an image is kept after a newer one took its slug.
	Grace time.Duration
}

// Verdict says what becomes of an image.
type Verdict struct {
	Image
	// Kept says why it is not deleted.
	Kept    string `json:"kept,omitempty"`
	Deleted bool   `json:"deleted"`

	access access
}

// Pruning is the verdict on each image.
type Pruning struct {
	Images []Verdict `json:"images"`

	options PruneOptions
}

// PlanPruning judges the images, and changes nothing.
func (m Manager) PlanPruning(ctx context.Context, options PruneOptions) (*Pruning, error) {
	surveys, err := m.surveyAll(ctx)
	if err != nil {
		return nil, err
	}
	pruning := &Pruning{Images: []Verdict{}, options: options}
	for _, s := range surveys {
		for _, image := range s.describe() {
			if len(options.Only) == 0 || slices.ContainsFunc(options.Only, image.isCalled) {
				kept := s.reasonToKeep(image, options, m.Clock.Now())
				pruning.Images = append(pruning.Images, Verdict{Image: image, Kept: kept, access: s.access})
			}
		}
	}
	for _, name := range options.Only {
		if !slices.ContainsFunc(pruning.Images, func(v Verdict) bool { return v.isCalled(name) }) {
			return nil, fmt.Errorf("no custom image has the name or UUID %q", name)
		}
	}
	return pruning, nil
}

func (i Image) isCalled(name string) bool {
	name = strings.TrimSpace(name)
	return name != "" && (strings.EqualFold(name, i.UUID) || strings.EqualFold(name, i.Name))
}

// Deletable counts what Prune would try.
func (p *Pruning) Deletable() int {
	return len(slices.DeleteFunc(slices.Clone(p.Images), func(v Verdict) bool { return v.Kept != "" || v.Deleted }))
}

// Refused reports whether an image that was asked for by name is kept.
func (p *Pruning) Refused() bool {
	return len(p.options.Only) > 0 && slices.ContainsFunc(p.Images, func(v Verdict) bool { return v.Kept != "" })
}

// Prune deletes the images that are not kept, judging each afresh just before. It stops at the first failure.
func (m Manager) Prune(ctx context.Context, pruning *Pruning) error {
	for i := range pruning.Images {
		if verdict := &pruning.Images[i]; verdict.Kept == "" {
			if err := m.delete(ctx, verdict, pruning.options); err != nil {
				return fmt.Errorf("deleting image %s (%s): %w", verdict.Name, verdict.UUID, err)
			}
		}
	}
	return nil
}

func (m Manager) delete(ctx context.Context, verdict *Verdict, options PruneOptions) error {
	s, err := m.surveyAgain(ctx, verdict.access)
	if err != nil {
		return err
	}
	images := s.describe()
	i := slices.IndexFunc(images, func(image Image) bool { return image.UUID == verdict.UUID })
	if i < 0 {
		verdict.Deleted = true
		m.Session.Progress.Done("Image %s (%s) was already gone", verdict.Name, verdict.UUID)
		return nil
	}
	verdict.Image, verdict.Kept = images[i], s.reasonToKeep(images[i], options, m.Clock.Now())
	if verdict.Kept != "" {
		m.Session.Progress.Done("Kept image %s (%s): %s", verdict.Name, verdict.UUID, verdict.Kept)
		return nil
	}
	if err := m.AllowWrite(ctx); err != nil {
		return err
	}
	if err := s.project.DeleteCustomImage(ctx, verdict.UUID); err != nil {
		return err
	}
	verdict.Deleted = true
	m.Session.Progress.Done("Deleted image %s (%s)", verdict.Name, verdict.UUID)
	return nil
}

// reasonToKeep returns nothing for an image that may be deleted.
func (s *survey) reasonToKeep(image Image, options PruneOptions, now time.Time) string {
	newer := s.successors(image)
	switch own := s.importOf(image.UUID); {
	case own != nil && own.InProgress():
		return "it is being imported"
	case image.UsedBy.any():
		return "in use by " + image.UsedBy.String()
	case image.CreatedAt.IsZero():
		return "its age is unknown"
	case image.WinsSlug:
		return "it wins its slug"
	case image.Slug != "" && len(newer) == 0:
		return "no newer, finished image has its slug"
	}
	for _, zone := range image.Zones {
		inZone := func(other *cloud.ImageDetails) bool { return slices.Contains(zonesOf(other), zone) }
		if image.Slug != "" && !slices.ContainsFunc(newer, inZone) {
			return "it is the newest with its slug in zone " + zone
		}
	}
	// A create that was sent just before the slug moved may not be listed yet.
	if len(newer) > 0 && options.Grace > 0 && now.Sub(newer[len(newer)-1].CreatedAt) < options.Grace {
		return "it lost its slug less than " + duration.HumanDuration(options.Grace) + " ago (--grace)"
	}
	if len(options.Only) == 0 && !s.namesSlug(image.Slug) {
		return "it may be another cluster's; name it to delete it"
	}
	return ""
}

// successors returns the newer images with the slug, newest first. One that is still being imported may yet fail.
func (s *survey) successors(image Image) []*cloud.ImageDetails {
	return slices.DeleteFunc(s.matching(bootimage.Prefix+image.Slug), func(other *cloud.ImageDetails) bool {
		i := s.importOf(other.UUID)
		return !other.CreatedAt.After(image.CreatedAt) || i != nil && (i.InProgress() || i.Failed())
	})
}

// namesSlug reports whether a spec names the slug, or an image that has it.
func (s *survey) namesSlug(slug string) bool {
	return slug != "" && slices.ContainsFunc(s.specs, func(spec spec) bool {
		named := s.matching(spec.image)
		return len(named) > 0 && named[0].Slug == slug
	})
}
