package cloudsim

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

const customPrefix = "custom:"

// CustomImage is an image of one project. Servers name it "custom:<Slug>".
type CustomImage struct {
	UUID, Name, Slug               string
	Zones                          []string
	UserDataHandling, FirmwareType string
	Tags                           map[string]string
	CreatedAt                      time.Time
}

// SeedCustomImage adds an image that is already there. What is unset is as for AddCustomImage.
func (p *Project) SeedCustomImage(seed CustomImage) CustomImage {
	defer p.cloud.lock()()
	seed.UUID, seed.Name = orNewUUID(seed.UUID), cmp.Or(seed.Name, seed.Slug)
	seed.UserDataHandling = cmp.Or(seed.UserDataHandling, "pass-through")
	seed.FirmwareType, seed.CreatedAt = cmp.Or(seed.FirmwareType, "bios"), cmp.Or(seed.CreatedAt, p.cloud.now)
	if len(seed.Zones) == 0 {
		seed.Zones = zones
	}
	p.customImages.add(seed.UUID, new(seed.clone()))
	// The last row with a slug counts as its newest.
	slices.SortStableFunc(p.customImages.rows, func(a, b *CustomImage) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return seed.clone()
}

// CustomImages returns the project's images.
func (p *Project) CustomImages() []CustomImage {
	defer p.cloud.lock()()
	return convert(p.customImages.rows, (*CustomImage).clone)
}

func (i *CustomImage) clone() CustomImage {
	copied := *i
	copied.Zones, copied.Tags = slices.Clone(i.Zones), copyTags(i.Tags)
	return copied
}

type wireCustomImage struct {
	wireObject
	Slug             string            `json:"slug"`
	SizeGB           int               `json:"size_gb"`
	Checksums        map[string]string `json:"checksums"`
	Zones            []wireSlug        `json:"zones"`
	UserDataHandling string            `json:"user_data_handling"`
	FirmwareType     string            `json:"firmware_type"`
}

func findCustomImage(p *Project, ids []string) *CustomImage { return p.customImages.get(ids[0]) }

func (p *Project) wireCustomImage(i *CustomImage) wireCustomImage {
	// An image has no content here, so its checksums only have the right form.
	digest := sha256.Sum256([]byte(i.UUID))
	return wireCustomImage{
		wireObject: wireObject{p.stub("custom-images", i.UUID, i.Name), timestamp(i.CreatedAt), i.Tags},
		Slug:       i.Slug, SizeGB: 1, Zones: slugs(i.Zones), UserDataHandling: i.UserDataHandling, FirmwareType: i.FirmwareType,
		Checksums: map[string]string{"md5": hex.EncodeToString(digest[:16]), "sha256": hex.EncodeToString(digest[:])},
	}
}

func (p *Project) listCustomImages(in *call) reply {
	return list(p, in, p.customImages.rows, p.wireCustomImage)
}

func readCustomImage(f *form, i CustomImage) CustomImage {
	i.Name, i.Tags = f.text("name", i.Name), f.tags(i.Tags)
	i.UserDataHandling = f.choice("user_data_handling", i.UserDataHandling, "pass-through", "extend-cloud-config")
	i.FirmwareType = f.choice("firmware_type", i.FirmwareType, "bios", "uefi")
	f.nullable("slug", &i.Slug)
	return i
}

func (p *Project) patchCustomImage(i *CustomImage, in *call) reply {
	f := parseForm(in.body)
	f.patchable("name", "slug", "user_data_handling", "firmware_type", "tags")
	changed := readCustomImage(f, *i)
	if f.failed() {
		return f.refusal()
	}
	*i = changed
	return noContent()
}

func (p *Project) deleteCustomImage(i *CustomImage, _ *call) reply {
	p.customImages.remove(i.UUID)
	p.imports.remove(i.UUID)
	return noContent()
}
