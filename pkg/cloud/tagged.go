package cloud

import (
	"context"
	"fmt"
	"net/http"
)

const networkPath = "/v1/networks/{uuid}"

// Tagged is what servers, server groups and networks have in common.
type Tagged struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
	Tags Tags   `json:"tags"`
}

func (t Tagged) id() string { return t.UUID }

// ListTagged reads a collection, such as "servers". It is the API's own list, whereas an Inventory or a
// Catalogue adds what our calls have learnt.
func (p *Project) ListTagged(ctx context.Context, collection string) ([]*Tagged, error) {
	return list(ctx, p, decodeEntry[Tagged], "/v1/"+collection)
}

// CreateNetwork creates a private network with one subnet.
func (p *Project) CreateNetwork(ctx context.Context, name, zone string, tags Tags) (*Network, error) {
	body := struct {
		Name string `json:"name"`
		Zone string `json:"zone"`
		Tags Tags   `json:"tags,omitempty"`
	}{name, zone, tags}
	defer p.Networks.Invalidate()
	return fetch[Network](ctx, p, call{
		method: http.MethodPost, path: "/v1/networks", body: body, summary: "create network " + name,
	})
}

// SetNetworkTags replaces all tags of a network.
func (p *Project) SetNetworkTags(ctx context.Context, uuid string, tags Tags) error {
	return p.setTags(ctx, networkPath, "network", uuid, tags)
}

// DeleteNetwork removes a network and its subnets. The API refuses while a server is attached.
func (p *Project) DeleteNetwork(ctx context.Context, uuid string) error {
	defer p.Networks.Invalidate()
	return ignoreNotFound(p.do(ctx, call{
		method: http.MethodDelete, path: networkPath, ids: []string{uuid},
		summary: fmt.Sprintf("delete network %s", uuid),
	}))
}
