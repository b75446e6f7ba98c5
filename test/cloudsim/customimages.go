package cloudsim

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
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

type wireCustomImage struct {
	wireObject
	Slug             string            `json:"slug"`
	SizeGB           int               `json:"size_gb"`
	Checksums        map[string]string `json:"checksums"`
	Zones            []wireSlug        `json:"zones"`
	UserDataHandling string            `json:"user_data_handling"`
	FirmwareType     string            `json:"firmware_type"`
}

type wireImport struct {
	wireObject
	CustomImage  wireStub `json:"custom_image"`
	URL          string   `json:"url"`
	Status       string   `json:"status"`
	ErrorMessage string   `json:"error_message"`
}

func findCustomImage(p *Project, ids []string) *CustomImage { return p.customImages.get(ids[0]) }
func findImport(p *Project, ids []string) *wireImport       { return p.imports.get(ids[0]) }

func (p *Project) wireImport(i *wireImport) wireImport { return *i }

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

func (p *Project) listImports(in *call) reply { return list(p, in, p.imports.rows, p.wireImport) }

func readCustomImage(f *form, i CustomImage) CustomImage {
	i.Name, i.Tags = f.text("name", i.Name), f.tags(i.Tags)
	i.UserDataHandling = f.choice("user_data_handling", i.UserDataHandling, "pass-through", "extend-cloud-config")
	i.FirmwareType = f.choice("firmware_type", i.FirmwareType, "bios", "uefi")
	f.nullable("slug", &i.Slug)
	return i
}

// importImage succeeds at once and never fetches the URL.
func (p *Project) importImage(in *call) reply {
	f := parseForm(in.body)
	f.require("url", "name", "zones", "user_data_handling")
	made := readCustomImage(f, CustomImage{UUID: uuid.NewString(), FirmwareType: "bios", CreatedAt: p.cloud.now})
	var source string
	f.optional("url", &source)
	f.optional("zones", &made.Zones)
	if len(made.Zones) == 0 || slices.ContainsFunc(made.Zones, func(zone string) bool { return !slices.Contains(zones, zone) }) {
		f.fail("zones", "Expect one of %v.", zones)
	}
	if f.failed() {
		return f.refusal()
	}
	p.customImages.add(made.UUID, &made)
	record := wireImport{
		wireObject:  wireObject{wireStub: p.stub("custom-images/import", made.UUID, ""), Tags: made.Tags},
		CustomImage: p.stub("custom-images", made.UUID, made.Name), URL: source, Status: "started",
	}
	answer := respond(http.StatusCreated, record)
	record.Status = "success"
	p.imports.add(made.UUID, &record)
	return answer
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
