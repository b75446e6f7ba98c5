package cloudsim

import (
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

const (
	ssd            = "ssd"
	bulk           = "bulk"
	bulkStepGB     = 100
	maxVolumes     = 128
	tooManyVolumes = "It is not possible to attach more than 128 volumes."
)

// Volume is a root or data volume.
type Volume struct {
	UUID, Name, Type, Zone string
	SizeGB                 int
	Root                   bool
	// ServerUUID is empty for a detached volume.
	ServerUUID string
	Tags       map[string]string
	CreatedAt  time.Time
}

type volume struct {
	Volume
	readableAt time.Time
}

type wireVolume struct {
	wireObject
	SizeGB           int        `json:"size_gb"`
	Type             string     `json:"type"`
	Zone             wireSlug   `json:"zone"`
	ServerUUIDs      []string   `json:"server_uuids"`
	Servers          []wireStub `json:"servers"`
	CurrentOperation *string    `json:"current_operation"`
}

func (p *Project) newVolume(name, kind, zone string, sizeGB int) *volume {
	return &volume{Volume: Volume{UUID: uuid.NewString(), Name: name, Type: kind, Zone: zone, SizeGB: sizeGB, Tags: copyTags(nil), CreatedAt: p.cloud.now}}
}

func (p *Project) rootVolume(s *server, sizeGB int) *volume {
	root := p.newVolume(s.name+"-root", ssd, s.zone, sizeGB)
	root.Root, root.CreatedAt = true, s.createdAt
	return root
}

func (p *Project) wireVolume(v *volume) wireVolume {
	wire := wireVolume{
		wireObject: wireObject{p.stub("volumes", v.UUID, v.Name), timestamp(v.CreatedAt), v.Tags},
		SizeGB:     v.SizeGB, Type: v.Type, Zone: wireSlug{v.Zone}, ServerUUIDs: []string{}, Servers: []wireStub{},
	}
	if s := p.servers.get(v.ServerUUID); s != nil {
		wire.ServerUUIDs, wire.Servers = []string{s.uuid}, []wireStub{p.stub("servers", s.uuid, s.name)}
	}
	return wire
}

func findVolume(p *Project, ids []string) *volume {
	if v := p.volumes.get(ids[0]); v != nil && !p.cloud.now.Before(v.readableAt) {
		return v
	}
	return nil
}

func (p *Project) listVolumes(in *call) reply {
	return list(p, in, p.volumes.where(func(v *volume) bool {
		return !p.cloud.now.Before(v.readableAt) && (!in.query.Has("name") || in.query.Get("name") == v.Name)
	}), p.wireVolume)
}

// readVolumeSize returns the request's size, or the least allowed if it has none.
func readVolumeSize(f *form, kind string, least int) int {
	size := f.number("size_gb", least, least, math.MaxInt32)
	if f.has("size_gb") && kind == bulk && size%bulkStepGB != 0 {
		f.fail("size_gb", "The size of a bulk volume must be a multiple of %d.", bulkStepGB)
	}
	return size
}

// readAttachment returns the server that the request wants the volume on, if any.
func (p *Project) readAttachment(f *form, v *volume) *server {
	field := "server_uuids"
	if f.has("servers") {
		field = "servers"
	}
	var ids []string
	if !f.optional(field, &ids) {
		return p.servers.get(v.ServerUUID)
	}
	if v.Root || len(ids) > 1 {
		f.fail(field, "A volume has one server at most, and a root volume cannot be moved.")
	}
	if len(ids) == 0 {
		return nil
	}
	s := lookUp(f, field, ids[0], &p.servers)
	switch {
	case s == nil || s.uuid == v.ServerUUID:
	case s.zone != v.Zone:
		p.mismatch(f, field, "The server is in zone %s, not in %s.", s.zone, v.Zone)
	case len(s.volumes) >= maxVolumes:
		f.fail("detail", tooManyVolumes)
	}
	return s
}

// attach moves a volume to a server, or to none, and refreshes the servers' JSON.
func (p *Project) attach(v *volume, to *server) {
	from := p.servers.get(v.ServerUUID)
	if from != nil {
		from.touch()
	}
	if from == to {
		return
	}
	if from != nil {
		from.volumes = slices.DeleteFunc(from.volumes, func(other *volume) bool { return other == v })
		v.ServerUUID = ""
	}
	if to != nil {
		to.volumes, v.ServerUUID = append(to.volumes, v), to.uuid
		to.touch()
	}
}

func (p *Project) createVolume(in *call) reply {
	f := parseForm(in.body)
	f.require("name", "size_gb")
	kind := f.choice("type", ssd, ssd, bulk)
	v := p.newVolume(f.text("name", ""), kind, f.zone(), readVolumeSize(f, kind, 1))
	v.Tags = f.tags(nil)
	target := p.readAttachment(f, v)
	if f.failed() {
		return f.refusal()
	}
	p.volumes.add(v.UUID, v)
	p.attach(v, target)
	return p.created(in, v, p.wireVolume(v))
}

func (p *Project) patchVolume(v *volume, in *call) reply {
	f := parseForm(in.body)
	f.oneOf("name", "size_gb", "server_uuids", "servers", "tags")
	name, size, tags := f.text("name", v.Name), readVolumeSize(f, v.Type, v.SizeGB), f.tags(v.Tags)
	target := p.readAttachment(f, v)
	if f.failed() {
		return f.refusal()
	}
	v.Name, v.SizeGB, v.Tags = name, size, tags
	p.attach(v, target)
	return noContent()
}

func (p *Project) deleteVolume(v *volume, _ *call) reply {
	if v.Root {
		return conflict("A root volume is deleted only with its server.")
	}
	p.attach(v, nil)
	p.volumes.remove(v.UUID)
	return noContent()
}
