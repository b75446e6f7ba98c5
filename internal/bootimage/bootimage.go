// Package bootimage says which custom image the cloud takes for the image that a spec names.
package bootimage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Prefix starts the name of a custom image that is given by its slug.
const Prefix = "custom:"

// BySlug reports whether the name follows a slug to its newest image.
func BySlug(name string) bool { return strings.HasPrefix(name, Prefix) }

// IsCustom reports whether the name is a custom image's slug or UUID, and not a stock image.
func IsCustom(name string) bool { return BySlug(name) || uuid.Validate(name) == nil }

// Names reports whether the name gives the image's slug or UUID.
func Names(name string, image *cloud.CustomImage) bool {
	return image.Slug != "" && Prefix+image.Slug == name || strings.EqualFold(image.UUID, name)
}

// Matching returns the images that have the name's slug or UUID, newest first.
func Matching(images map[string]*cloud.CustomImage, name string) []*cloud.CustomImage {
	var matches []*cloud.CustomImage
	for _, image := range images {
		if Names(name, image) {
			matches = append(matches, image)
		}
	}
	slices.SortFunc(matches, NewestFirst)
	return matches
}

// NewestFirst orders images. Which of two of the same age the cloud takes is unknown; the UUID keeps the order stable.
func NewestFirst(a, b *cloud.CustomImage) int {
	return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.UUID, a.UUID))
}

// Resolve returns the image that a new server would be created from, or nil. Of several with one slug that is the
// newest, even if it is only in another zone.
func Resolve(images map[string]*cloud.CustomImage, name string) *cloud.CustomImage {
	if matches := Matching(images, name); len(matches) > 0 {
		return matches[0]
	}
	return nil
}

// Lookup is Resolve on the project's catalogue. A stock image, which has no age, gives nil at no cloud call.
func Lookup(ctx context.Context, project *cloud.Project, name string) (*cloud.CustomImage, error) {
	if !IsCustom(name) {
		return nil, nil
	}
	images, err := project.CustomImages.All(ctx)
	return Resolve(images, name), err
}
