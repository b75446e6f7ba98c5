package cloudsim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// The statuses a server can have.
const (
	StatusChanging      = "changing"
	StatusRunning       = "running"
	StatusStopped       = "stopped"
	StatusRescueRunning = "rescue_running"
	StatusRescueStopped = "rescue_stopped"
	StatusPaused        = "paused"
	StatusError         = "error"
	StatusUnknown       = "unknown"
)

type server struct {
	uuid, name, zone string
	flavor           flavorSize
	image            image
	ports            []port
	ipv6             bool
	volumes          []*volume // the root is first
	groups           []*ServerGroup
	tags             map[string]string
	sshKeys          []string
	userData         string
	createRequest    []byte
	createdAt        time.Time
	firstBootHeld    bool

	settledStatus    string
	restarts         int
	changingUntil    time.Time
	creatingUntil    time.Time
	listedAt         time.Time
	volumesAt        time.Time
	deleting, hidden bool
	ignoresShutdown  bool

	// Lists are polled far more often than servers change, so the JSON is kept.
	encoded      []byte
	encodedStage stage
}

// stage is the part of a server's JSON that changes with time alone.
type stage struct {
	status            string
	volumeIDs, booted bool
}

func (s *server) stage(now time.Time) stage {
	current := stage{s.settledStatus, !now.Before(s.volumesAt), !now.Before(s.creatingUntil)}
	if s.deleting || now.Before(s.changingUntil) {
		current.status = StatusChanging
	}
	return current
}

func (p *Project) status(s *server) string { return s.stage(p.cloud.now).status }

// touch must follow every change to what a server's JSON shows.
func (s *server) touch() { s.encoded = nil }

func (p *Project) touchAll() {
	for _, s := range p.servers.rows {
		s.touch()
	}
}

type wireServer struct {
	wireObject
	Status           string             `json:"status"`
	Zone             wireSlug           `json:"zone"`
	Flavor           flavorSize         `json:"flavor"`
	Image            image              `json:"image"`
	Volumes          []wireServerVolume `json:"volumes"`
	Interfaces       []wireInterface    `json:"interfaces"`
	SSHFingerprints  []string           `json:"ssh_fingerprints"`
	SSHHostKeys      []string           `json:"ssh_host_keys"`
	ServerGroups     []wireStub         `json:"server_groups"`
	AntiAffinityWith []wireStub         `json:"anti_affinity_with"`
}

type wireServerVolume struct {
	Href   *string `json:"href"`
	UUID   *string `json:"uuid"`
	Name   string  `json:"name"`
	SizeGB int     `json:"size_gb"`
	Type   string  `json:"type"`
}

func (p *Project) wireServer(s *server, at stage) wireServer {
	wire := wireServer{
		wireObject: wireObject{p.stub("servers", s.uuid, s.name), timestamp(s.createdAt), s.tags},
		Status:     at.status, Zone: wireSlug{s.zone}, Flavor: s.flavor, Image: s.image,
		Interfaces:       convert(s.ports, func(each port) wireInterface { return p.wireInterface(each, s.name) }),
		ServerGroups:     convert(s.groups, func(g *ServerGroup) wireStub { return p.stub("server-groups", g.UUID, g.Name) }),
		AntiAffinityWith: []wireStub{},
	}
	wire.Volumes = convert(s.volumes, func(v *volume) wireServerVolume {
		shown := wireServerVolume{Name: v.Name, SizeGB: v.SizeGB, Type: v.Type}
		if at.volumeIDs {
			shown.Href, shown.UUID = orNull(p.href("volumes", v.UUID)), orNull(v.UUID)
		}
		return shown
	})
	for _, g := range s.groups {
		for _, peer := range g.Servers {
			if peer != s.uuid {
				wire.AntiAffinityWith = append(wire.AntiAffinityWith, p.stub("servers", peer, ""))
			}
		}
	}
	if at.booted && !s.firstBootHeld && s.printsHostKeys() {
		key := sha256.Sum256([]byte(s.uuid))
		blob := append([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), key[:]...)
		fingerprint := sha256.Sum256(blob)
		wire.SSHHostKeys = []string{"ssh-ed25519 " + base64.StdEncoding.EncodeToString(blob)}
		wire.SSHFingerprints = []string{"ssh-ed25519 SHA256:" + base64.RawStdEncoding.EncodeToString(fingerprint[:])}
	}
	return wire
}

func (p *Project) encodeServer(s *server) []byte {
	if current := s.stage(p.cloud.now); s.encoded == nil || s.encodedStage != current {
		s.encoded, s.encodedStage = encode(p.wireServer(s, current)), current
	}
	return s.encoded
}

func findServer(p *Project, ids []string) *server { return p.servers.get(ids[0]) }

func (p *Project) getServer(s *server, _ *call) reply {
	return reply{status: http.StatusOK, body: p.encodeServer(s)}
}

func (p *Project) listServers(in *call) reply {
	filter, ok := p.tagFilter(in)
	if !ok {
		return tooManyFilters()
	}
	parts := [][]byte{[]byte("[")}
	comma := []byte(",")
	for _, s := range p.servers.rows {
		if p.hideAll || s.hidden || p.cloud.now.Before(s.listedAt) || !filter.matches(s.tags) {
			continue
		}
		if len(parts) > 1 {
			parts = append(parts, comma)
		}
		parts = append(parts, p.encodeServer(s))
	}
	return reply{status: http.StatusOK, body: slices.Concat(append(parts, []byte("]"))...)}
}

func (p *Project) patchServer(s *server, in *call) reply {
	f := parseForm(in.body)
	f.oneOf("name", "flavor", "interfaces", "tags")
	name, tags := f.text("name", s.name), f.tags(s.tags)
	switch {
	case f.failed():
		return f.refusal()
	case p.guesses().RefusePatchWhileChanging && p.status(s) == StatusChanging:
		return conflict("The server is changing. Try again later.")
	case f.has("flavor"):
		return p.patchFlavor(s, f)
	case f.has("interfaces"):
		return p.patchInterfaces(s, f)
	}
	s.name, s.tags = name, tags
	s.touch()
	return noContent()
}

func (p *Project) patchFlavor(s *server, f *form) reply {
	size := p.readFlavor(f, s.zone)
	if f.failed() {
		return f.refusal()
	}
	if p.status(s) != StatusStopped {
		return conflict("The server must be stopped to change its flavor.")
	}
	s.flavor, s.changingUntil = size, p.cloud.now.Add(p.cloud.options.ActionTime)
	s.touch()
	return noContent()
}

func (p *Project) patchInterfaces(s *server, f *form) reply {
	// The request may ask again for a private address that the server holds.
	// The public interface stays as it is, so its addresses stay taken.
	var oldPublic []port
	for _, each := range s.ports {
		if each.network.public {
			oldPublic = append(oldPublic, each)
		} else {
			release([]port{each})
		}
	}
	ports := p.readPorts(f, s.zone, s.ipv6)
	if f.failed() {
		release(ports)
		mark(s.ports, true)
		return f.refusal()
	}
	if i := slices.IndexFunc(ports, func(each port) bool { return each.network.public }); i < 0 {
		release(oldPublic)
	} else if len(oldPublic) > 0 {
		release(ports[i : i+1])
		ports[i] = oldPublic[0]
	}
	s.ports = ports
	s.touch()
	return noContent()
}

// power is an action that takes a server from one status to another.
func power(to, from string) func(*Project, *server, *call) reply {
	return func(p *Project, s *server, _ *call) reply {
		if status := p.status(s); status != from {
			return conflict(fmt.Sprintf("This action is not possible while the server is %s.", status))
		}
		if from == StatusRunning && s.ignoresShutdown {
			return noContent()
		}
		if to == StatusRunning {
			s.restarts++
		}
		s.settledStatus, s.changingUntil = to, p.cloud.now.Add(p.cloud.options.ActionTime)
		return noContent()
	}
}

func (p *Project) deleteServer(s *server, _ *call) reply {
	if p.cloud.now.Before(s.creatingUntil) && !p.guesses().AllowDeleteWhileCreating {
		return conflict("The server cannot be deleted while it is being created.")
	}
	if !s.deleting {
		s.deleting = true
		p.record(Deleted, s, false)
		p.cloud.after(p.cloud.options.DeleteTime, func() { p.removeServer(s) })
	}
	return noContent()
}

// removeServer frees what goes with a server. Pool members stay.
func (p *Project) removeServer(s *server) {
	if p.servers.get(s.uuid) != s {
		return // removed by hand while it lingered
	}
	p.servers.remove(s.uuid)
	release(s.ports)
	p.volumes.remove(s.volumes[0].UUID)
	for _, v := range s.volumes[1:] {
		v.ServerUUID = ""
	}
	for _, g := range s.groups {
		g.Servers = without(g.Servers, s.uuid)
		p.touchMembers(g)
	}
	for _, ip := range p.floatingIPs.rows {
		if ip.ServerUUID == s.uuid {
			ip.ServerUUID = ""
		}
	}
}
