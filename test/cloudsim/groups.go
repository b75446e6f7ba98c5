package cloudsim

import (
	"github.com/google/uuid"
)

const (
	antiAffinity    = "anti-affinity"
	maxGroupMembers = 4
)

// ServerGroup is an anti-affinity group.
type ServerGroup struct {
	UUID, Name, Zone string
	Tags             map[string]string
	// Servers holds the members' UUIDs.
	Servers []string
}

func (g *ServerGroup) full() bool { return len(g.Servers) >= maxGroupMembers }

type wireGroup struct {
	wireObject
	Type    string     `json:"type"`
	Zone    wireSlug   `json:"zone"`
	Servers []wireStub `json:"servers"`
}

func findGroup(p *Project, ids []string) *ServerGroup { return p.groups.get(ids[0]) }

func (p *Project) wireGroup(g *ServerGroup) wireGroup {
	object := wireObject{wireStub: p.stub("server-groups", g.UUID, g.Name), Tags: g.Tags}
	return wireGroup{object, antiAffinity, wireSlug{g.Zone}, convert(g.Servers, func(id string) wireStub { return p.stub("servers", id, "") })}
}

func (p *Project) touchMembers(g *ServerGroup) {
	for _, id := range g.Servers {
		p.servers.must(id).touch()
	}
}

func (p *Project) listGroups(in *call) reply { return list(p, in, p.groups.rows, p.wireGroup) }

func (p *Project) createGroup(in *call) reply {
	f := parseForm(in.body)
	f.require("name", "type")
	f.choice("type", antiAffinity, antiAffinity)
	g := &ServerGroup{UUID: uuid.NewString(), Name: f.text("name", ""), Zone: f.zone(), Tags: f.tags(nil)}
	if f.failed() {
		return f.refusal()
	}
	p.groups.add(g.UUID, g)
	return p.created(in, g, p.wireGroup(g))
}

func (p *Project) patchGroup(g *ServerGroup, in *call) reply {
	p.touchMembers(g)
	return patchNameAndTags(in, &g.Name, &g.Tags)
}

func (p *Project) deleteGroup(g *ServerGroup, _ *call) reply {
	if len(g.Servers) > 0 {
		return conflict("Cannot delete non-empty server group.")
	}
	p.groups.remove(g.UUID)
	return noContent()
}
