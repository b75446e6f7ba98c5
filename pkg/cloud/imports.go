package cloud

import "context"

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
	imports, err := list(ctx, p, decodeEntry[ImageImport], "/v1/custom-images/import")
	if err == nil {
		p.CustomImages.Invalidate()
	}
	return imports, err
}
