package cloudsim

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

const importsListedFor = 7 * 24 * time.Hour

type imageImport struct {
	wire      wireImport
	startedAt time.Time
}

type wireImport struct {
	wireObject
	CustomImage  wireStub `json:"custom_image"`
	URL          string   `json:"url"`
	Status       string   `json:"status"`
	ErrorMessage string   `json:"error_message"`
}

// SetImportError makes imports of a URL end as "failed" with a message, those
// in progress included. An empty message lets them succeed again.
func (p *Project) SetImportError(url, message string) {
	defer p.cloud.lock()()
	p.importErrors[url] = message
}

func findImport(p *Project, ids []string) *imageImport { return p.imports.get(ids[0]) }

func (p *Project) wireImport(i *imageImport) wireImport { return i.wire }

func (p *Project) listImports(in *call) reply {
	recent := p.imports.where(func(i *imageImport) bool { return p.cloud.now.Sub(i.startedAt) < importsListedFor })
	return list(p, in, recent, p.wireImport)
}

// importImage never fetches the URL. The image exists once the import has succeeded.
func (p *Project) importImage(in *call) reply {
	f := parseForm(in.body)
	f.require("url", "name", "zones", "user_data_handling")
	image := readCustomImage(f, CustomImage{UUID: uuid.NewString(), FirmwareType: "bios", CreatedAt: p.cloud.now})
	f.choice("source_format", "raw", "raw", "qcow2", "iso")
	var source string
	f.optional("url", &source)
	f.optional("zones", &image.Zones)
	unknownZone := func(zone string) bool { return !slices.Contains(zones, zone) }
	if len(image.Zones) == 0 || slices.ContainsFunc(image.Zones, unknownZone) {
		f.fail("zones", "Expect one of %v.", zones)
	}
	if f.failed() {
		return f.refusal()
	}
	started := &imageImport{startedAt: p.cloud.now, wire: wireImport{
		wireObject:  wireObject{wireStub: p.stub("custom-images/import", image.UUID, ""), Tags: image.Tags},
		CustomImage: p.stub("custom-images", image.UUID, image.Name), URL: source, Status: "in_progress",
	}}
	p.imports.add(image.UUID, started)
	answer := p.created(in, &image, started.wire)
	p.cloud.after(p.cloud.options.ImportTime, func() {
		if message := p.importErrors[source]; message != "" {
			started.wire.Status, started.wire.ErrorMessage = "failed", message
			return
		}
		started.wire.Status = "success"
		p.customImages.add(image.UUID, &image)
	})
	return answer
}
