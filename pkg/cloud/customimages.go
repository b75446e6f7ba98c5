package cloud

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// ImageDetails is a custom image with what people, but not the provider, need to know of it.
type ImageDetails struct {
	CustomImage
	Name         string `json:"name"`
	SizeGB       int    `json:"size_gb"`
	FirmwareType string `json:"firmware_type"`
}

// ServerOrigin is all that a server tells of the image it was created from. The image's UUID is not among it.
type ServerOrigin struct {
	Tagged
	CreatedAt time.Time `json:"created_at"`
	Zone      Slug      `json:"zone"`
	Image     struct {
		Slug string `json:"slug"`
		Name string `json:"name"`
	} `json:"image"`
}

// ListCustomImages reads the custom images afresh.
func (p *Project) ListCustomImages(ctx context.Context) ([]*ImageDetails, error) {
	return list(ctx, p, decodeEntry[ImageDetails], "/v1/custom-images")
}

// ListServerOrigins reads every server of the project afresh. A field that cannot be read is left empty.
func (p *Project) ListServerOrigins(ctx context.Context) ([]*ServerOrigin, error) {
	return list(ctx, p, decodeEntry[ServerOrigin], "/v1/servers")
}

// DeleteCustomImage removes an image from all its zones. One that is gone is no error.
func (p *Project) DeleteCustomImage(ctx context.Context, uuid string) error {
	defer p.CustomImages.Invalidate()
	return ignoreNotFound(p.do(ctx, call{
		method: http.MethodDelete, path: "/v1/custom-images/{uuid}", ids: []string{uuid},
		summary: fmt.Sprintf("delete custom image %s", uuid),
	}))
}
