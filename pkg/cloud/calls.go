package cloud

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	serverPath = "/v1/servers/{uuid}"
	volumePath = "/v1/volumes/{uuid}"
)

// CreateServer makes a server. It is not idempotent: after an error, ask HadNoEffect before trying again.
func (p *Project) CreateServer(ctx context.Context, request ServerRequest) (*Server, error) {
	if request.SSHKeys == nil {
		request.SSHKeys = []string{} // The API refuses null.
	}
	server, err := fetch[Server](ctx, p, call{
		method: http.MethodPost, path: "/v1/servers", body: request, secret: request.UserData, irreversible: true,
		summary: fmt.Sprintf("create server %s (%s, %s)", request.Name, request.Flavor, request.Image),
	})
	if err != nil {
		if !HadNoEffect(err) {
			p.Servers.Invalidate()
		}
		return nil, err
	}
	p.Servers.learn(server.UUID, server)
	return server, nil
}

// GetServer reads a server afresh. It returns nil without an error only on the API's own 404.
func (p *Project) GetServer(ctx context.Context, uuid string) (*Server, error) {
	server, err := fetch[Server](ctx, p, call{method: http.MethodGet, path: serverPath, ids: []string{uuid}})
	err = ignoreNotFound(err)
	if err != nil {
		return nil, err
	}
	// Lists lag behind our own deletes. Any other 404 must not hide a server that a list still shows.
	if _, deleted := p.deleted.Get(uuid); server != nil || deleted {
		p.Servers.learn(uuid, server)
	}
	return server, nil
}

// DeleteServer asks for a server's removal, which may take a while. One that is gone is no error.
func (p *Project) DeleteServer(ctx context.Context, server *Server) error {
	err := ignoreNotFound(p.do(ctx, call{
		method: http.MethodDelete, path: serverPath, ids: []string{server.UUID},
		summary: fmt.Sprintf("delete server %s (%s)", server.Name, server.UUID),
	}))
	if err == nil {
		p.deleted.Add(server.UUID, nil)
	}
	return err
}

// SetServerTags replaces all tags of a server. Merge them from a fresh read.
func (p *Project) SetServerTags(ctx context.Context, server *Server, tags Tags) error {
	if err := p.setTags(ctx, serverPath, "server", server.UUID, tags); err != nil {
		return err
	}
	tagged := *server
	tagged.Tags = tags
	p.Servers.learn(server.UUID, &tagged)
	return nil
}

// GetVolume reads a volume afresh.
func (p *Project) GetVolume(ctx context.Context, uuid string) (*Volume, error) {
	volume, err := fetch[Volume](ctx, p, call{method: http.MethodGet, path: volumePath, ids: []string{uuid}})
	if err != nil {
		return nil, err
	}
	p.Volumes.learn(uuid, volume)
	return volume, nil
}

// SetVolumeTags replaces all tags of a volume. Merge them from a fresh read.
func (p *Project) SetVolumeTags(ctx context.Context, uuid string, tags Tags) error {
	if err := p.setTags(ctx, volumePath, "volume", uuid, tags); err != nil {
		return err
	}
	p.Volumes.learn(uuid, &Volume{UUID: uuid, Tags: tags})
	return nil
}

func (p *Project) setTags(ctx context.Context, path, kind, uuid string, tags Tags) error {
	body := struct {
		Tags Tags `json:"tags"`
	}{Tags{}} // The API refuses null.
	maps.Copy(body.Tags, tags)
	return p.do(ctx, call{
		method: http.MethodPatch, path: path, ids: []string{uuid}, body: body,
		summary: fmt.Sprintf("set the tags of %s %s to the keys %v", kind, uuid, slices.Sorted(maps.Keys(tags))),
	})
}

// CreateGroup makes an anti-affinity group. An empty zone is the project's default.
func (p *Project) CreateGroup(ctx context.Context, name, zone string, tags Tags) (*ServerGroup, error) {
	body := struct {
		Name string `json:"name"`
		Type string `json:"type"`
		Zone string `json:"zone,omitempty"`
		Tags Tags   `json:"tags,omitempty"`
	}{name, "anti-affinity", zone, tags}
	group, err := fetch[ServerGroup](ctx, p, call{
		method: http.MethodPost, path: "/v1/server-groups", body: body, summary: "create server group " + name,
	})
	if err != nil {
		return nil, err
	}
	p.Groups.learn(group.UUID, group)
	return group, nil
}

// DeleteGroup removes a group. The API refuses while it has members.
func (p *Project) DeleteGroup(ctx context.Context, group *ServerGroup) error {
	err := ignoreNotFound(p.do(ctx, call{
		method: http.MethodDelete, path: "/v1/server-groups/{uuid}", ids: []string{group.UUID},
		summary: fmt.Sprintf("delete server group %s (%s)", group.Name, group.UUID),
	}))
	if err == nil {
		p.Groups.learn(group.UUID, nil)
	}
	return err
}

func ignoreNotFound(err error) error {
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}
