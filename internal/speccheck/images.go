package speccheck

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

func (c *checker) stockImage(ctx context.Context, fresh freshness) error {
	images, err := read(ctx, c.project.Images, fresh, c.moment)
	switch image := images[c.spec.Image]; {
	case err != nil:
		return err
	case image == nil:
		suggestion := closest(c.spec.Image, slices.Collect(maps.Keys(images)))
		c.report("image", cmp.Or(suggestion, "a custom image is written custom:<slug>"),
			"the cloud has no stock image %q", c.spec.Image)
	case c.outside(image.Zones...):
		c.report("image", "", "%q is not offered in zone %s", c.spec.Image, c.spec.Zone)
	}
	return nil
}

func (c *checker) customImage(ctx context.Context, fresh freshness) (err error) {
	// Imports are read only once the image has been missed, and before the images that they end in.
	var imports map[string]*cloud.ImageImport
	if fresh != cached {
		if imports, err = read(ctx, c.project.ImageImports, fresh, c.moment); err != nil {
			return err
		}
	}
	images, err := read(ctx, c.project.CustomImages, fresh, c.moment)
	if err != nil || c.judgeCustomImage(images) {
		return err
	}
	// An import does not tell its slug, so any may be of an image that is named by one.
	inProgress := slices.ContainsFunc(slices.Collect(maps.Values(imports)), (*cloud.ImageImport).InProgress)
	switch own := imports[strings.ToLower(c.spec.Image)]; {
	case own != nil && own.InProgress():
		c.doubt("it is still being imported")
	case own != nil && own.Failed():
		c.Problems[len(c.Problems)-1].Suggestion = "its import failed"
	case bootimage.BySlug(c.spec.Image) && inProgress:
		c.doubt("an image is being imported that may be it")
	case len(images) == 0:
		c.doubt("the list of custom images is empty")
	}
	return nil
}

// judgeCustomImage reports a problem unless the image that the cloud would pick is in the zone.
func (c *checker) judgeCustomImage(images map[string]*cloud.CustomImage) (usable bool) {
	matches := bootimage.Matching(images, c.spec.Image)
	if len(matches) == 0 {
		var names []string
		for _, image := range images {
			names = append(names, bootimage.Prefix+image.Slug)
		}
		c.report("image", closest(c.spec.Image, names), "the project has no custom image %q", c.spec.Image)
		return false
	}
	inZone := slices.IndexFunc(matches, func(image *cloud.CustomImage) bool { return !c.outside(image.Zones...) })
	if inZone < 0 {
		c.report("image", "import it there too", "%q does not exist in zone %s", c.spec.Image, c.spec.Zone)
		return false
	}
	// Which of two images of the same age it picks is unknown.
	if newest, best := matches[0], matches[inZone]; best.CreatedAt.Before(newest.CreatedAt) {
		c.report("image", "import it for all zones that use the slug, or name the older image "+best.UUID,
			"%q means the newest image with that slug, %s, which does not exist in zone %s",
			c.spec.Image, newest.UUID, c.spec.Zone)
		return false
	}
	return true
}
