package specdiff

import (
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const customImagePrefix = "custom:"

// ImageByUUID reports whether comparing the spec's image with a server needs the custom images.
func ImageByUUID(spec providerspec.Spec) bool { return uuid.Validate(canonical(spec.Image)) == nil }

func wantedImage(spec providerspec.Spec) string { return cmp.Or(canonical(spec.Image), unset) }

func actualImage(known Cloud) string { return known.Server.Image.Slug }

// compareImage never confirms an image that is named by UUID: a server shows only a slug, which images share and
// can change. It rules one out for a server that is older than it, or has a stock image.
func compareImage(spec providerspec.Spec, known Cloud) verdict {
	server, pinned := known.Server, known.CustomImages[canonical(spec.Image)]
	switch {
	case server.Image.Slug == "":
		return unknown
	case !ImageByUUID(spec):
		return verdictOf(canonical(spec.Image) == server.Image.Slug)
	case !strings.HasPrefix(server.Image.Slug, customImagePrefix),
		pinned != nil && !server.CreatedAt.IsZero() && pinned.CreatedAt.After(server.CreatedAt):
		return differs
	default:
		return unknown
	}
}

// imageOutdated goes by the specs, since a server keeps the image that it was made from, whatever that is called
// now. An adopted server's image only ever gave it its first boot.
func imageOutdated(c comparison) bool {
	switch pinned := ImageByUUID(c.template); {
	case !c.edited || c.adopted:
		return false
	case pinned == ImageByUUID(c.own):
		return c.toTemplate != matches
	case pinned:
		return c.toTemplate == differs || madeFromAnother(c.template, c.known)
	default:
		former := c.known.CustomImages[canonical(c.own.Image)]
		respelt := former != nil && customImagePrefix+former.Slug == canonical(c.template.Image)
		return c.toTemplate == differs && c.known.CustomImages != nil && !respelt
	}
}

// madeFromAnother reports whether the server's slug is not the pinned image's, and is that of an image which the
// server can have been made from. Without such an image, the pinned one may just have been given a new slug.
func madeFromAnother(spec providerspec.Spec, known Cloud) bool {
	server, pinned := known.Server, known.CustomImages[canonical(spec.Image)]
	if server == nil || pinned == nil || customImagePrefix+pinned.Slug == server.Image.Slug {
		return false
	}
	for _, image := range known.CustomImages {
		if customImagePrefix+image.Slug == server.Image.Slug && !image.CreatedAt.After(server.CreatedAt) {
			return true
		}
	}
	return false
}
