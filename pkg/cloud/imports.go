package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

const importsPath = "/v1/custom-images/import"

// ImageImport is the import of a custom image, with which it shares its UUID. The API does not tell its slug.
// Its URL and its error message are left out, as a signed URL is a secret.
type ImageImport struct {
	UUID   string `json:"uuid"`
	Status string `json:"status"`
}

func (i ImageImport) id() string { return i.UUID }

// Failed reports whether the import ended without an image.
func (i ImageImport) Failed() bool { return i.Status == "failed" }

// InProgress reports whether the image may still come. That goes for an unknown status too.
func (i ImageImport) InProgress() bool { return !i.Failed() && i.Status != "success" }

// listImports makes the next list of images a later one. An import that ends between two lists would
// otherwise be in neither.
func (p *Project) listImports(ctx context.Context) ([]*ImageImport, error) {
	imports, err := list(ctx, p, decodeEntry[ImageImport], importsPath)
	if err == nil {
		p.CustomImages.Invalidate()
	}
	return imports, err
}

// ImportRequest is the body of an import. Its URL may be signed: never print it.
type ImportRequest struct {
	URL              string   `json:"url"`
	Name             string   `json:"name"`
	Slug             string   `json:"slug"`
	Zones            []string `json:"zones"`
	SourceFormat     string   `json:"source_format"`
	UserDataHandling string   `json:"user_data_handling"`
	FirmwareType     string   `json:"firmware_type"`
	Tags             Tags     `json:"tags,omitempty"`
}

// ImportDetails is an import with all that may be shown of it.
type ImportDetails struct {
	ImageImport
	Name string
	Tags Tags
	// Failure is the cloud's error message, less whatever it quotes of the URL.
	Failure string

	source digest
}

// IsOf reports whether the import fetches exactly this URL.
func (i *ImportDetails) IsOf(url string) bool { return i.source == digestOf(url) }

// wireImport holds the URL that the API echoes, and so never leaves this package.
type wireImport struct {
	ImageImport
	Image        Tagged `json:"custom_image"`
	URL          string `json:"url"`
	ErrorMessage string `json:"error_message"`
	Tags         Tags   `json:"tags"`
}

func (p *Project) detailsOf(wire *wireImport) *ImportDetails {
	details := &ImportDetails{
		ImageImport: wire.ImageImport, Name: wire.Image.Name, Tags: wire.Tags, source: digestOf(wire.URL),
	}
	switch {
	case wire.ErrorMessage == "":
	case wire.URL == "":
		details.Failure = withheld // There is no telling what it quotes.
	default:
		scrubber := newScrubber(secrecy{token: p.token, userData: wire.URL})
		details.Failure = scrubber.scrub(maskURL(wire.ErrorMessage, wire.URL))
	}
	return details
}

// ImportImage has the cloud fetch an image. It is not idempotent: after an error, ask HadNoEffect.
func (p *Project) ImportImage(ctx context.Context, request ImportRequest) (*ImportDetails, error) {
	wire, err := fetch[wireImport](ctx, p, call{
		method: http.MethodPost, path: importsPath, body: request, secret: request.URL, irreversible: true,
		summary: fmt.Sprintf("import image %s as custom:%s into %v", request.Name, request.Slug, request.Zones),
	})
	if failure, ok := errors.AsType[*Error](err); ok && failure.Status != 0 {
		failure.classified.Message = maskURL(failure.classified.Message, request.URL)
	}
	if err != nil {
		return nil, err
	}
	return p.detailsOf(wire), nil
}

// ListImports reads the imports of the last seven days afresh.
func (p *Project) ListImports(ctx context.Context) ([]*ImportDetails, error) {
	listed, err := list(ctx, p, decodeEntry[wireImport], importsPath)
	var imports []*ImportDetails
	for _, wire := range listed {
		imports = append(imports, p.detailsOf(wire))
	}
	return imports, err
}

// GetImport reads an import afresh.
func (p *Project) GetImport(ctx context.Context, uuid string) (*ImportDetails, error) {
	wire, err := fetch[wireImport](ctx, p,
		call{method: http.MethodGet, path: importsPath + "/{uuid}", ids: []string{uuid}})
	if err != nil {
		return nil, err
	}
	return p.detailsOf(wire), nil
}
