package cloudsim

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	minRootGB     = 10
	maxServerName = 63
)

var hostname = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)

func (p *Project) createServer(in *call) reply {
	f := parseForm(in.body)
	s := p.readServer(f)
	if refusal, refused := p.refuseServer(f, s); refused {
		release(s.ports)
		return refusal
	}

	options := p.cloud.options
	if p.recordRaces(s, in.arrivedAt) {
		switch options.Guesses.GroupRace {
		case RaceRefused:
			release(s.ports)
			f.fail("server_groups", "Another server is being placed in this server group.")
			return f.refusal()
		case RaceEndsInError:
			s.settledStatus = StatusError
		}
	}
	answeredAt := p.cloud.now.Add(options.CreateLatency)
	for _, g := range s.groups {
		p.groupCreates[g.UUID] = append(p.groupCreates[g.UUID], groupCreate{s.name, in.arrivedAt, answeredAt})
	}
	s.createRequest = in.body
	s.listedAt = p.cloud.now.Add(options.ListLag)
	s.creatingUntil = answeredAt.Add(options.BootTime)
	s.changingUntil = s.creatingUntil
	s.volumesAt = answeredAt.Add(options.VolumeTime)
	for _, v := range s.volumes {
		v.readableAt = s.volumesAt.Add(options.VolumeLag)
	}
	if options.Guesses.RootVolumeInheritsTags {
		s.volumes[0].Tags = copyTags(s.tags)
	}
	p.insertServer(s, false)

	answer := p.created(in, s, p.wireServer(s, stage{status: StatusChanging}))
	answer.delay = options.CreateLatency
	return answer
}

// readServer builds a server from a create request and takes its addresses.
func (p *Project) readServer(f *form) *server {
	f.require("name", "flavor", "image")
	s := &server{
		uuid: uuid.NewString(), name: f.text("name", ""), zone: f.zone(), tags: f.tags(nil),
		ipv6: f.flag("use_ipv6", true), createdAt: p.cloud.now, settledStatus: StatusRunning,
	}
	if !hostname.MatchString(s.name) {
		f.fail("name", "Must be a valid host name or FQDN.")
	}
	if len(s.name) > maxServerName && p.guesses().RefuseLongServerNames {
		f.fail("name", "Ensure this field has no more than %d characters.", maxServerName)
	}
	s.flavor = p.readFlavor(f, s.zone)
	var imageZones []string
	if s.image, imageZones = p.findImage(f.text("image", "")); imageZones != nil && slices.Contains(zones, s.zone) && !slices.Contains(imageZones, s.zone) {
		p.mismatch(f, "image", "The image is not available in zone %s.", s.zone)
	}
	f.nullable("user_data", &s.userData)
	f.optional("ssh_keys", &s.sshKeys)
	var password string
	f.nullable("password", &password)
	if password != "" && strings.HasPrefix(s.image.Slug, customPrefix) {
		f.fail("password", "The selected image does not support password login.")
	}
	if password == "" {
		f.require("ssh_keys")
	}
	p.readServerVolumes(f, s)
	p.readServerGroups(f, s)
	p.readServerPorts(f, s)
	return s
}

func (p *Project) readServerVolumes(f *form, s *server) {
	s.volumes = []*volume{p.rootVolume(s, f.number("volume_size_gb", minRootGB, minRootGB, math.MaxInt32))}
	f.objects("volumes", func(entry *form) {
		entry.require("size_gb")
		kind := entry.choice("type", ssd, ssd, bulk)
		name := fmt.Sprintf("%s-%d", s.name, len(s.volumes))
		s.volumes = append(s.volumes, p.newVolume(name, kind, s.zone, readVolumeSize(entry, kind, 1)))
	})
	if len(s.volumes) > maxVolumes {
		f.fail("volumes", tooManyVolumes)
	}
}

func (p *Project) readServerGroups(f *form, s *server) {
	var ids []string
	f.optional("server_groups", &ids)
	for _, id := range ids {
		switch g := lookUp(f, "server_groups", id, &p.groups); {
		case g == nil || slices.Contains(s.groups, g):
		case g.Zone != s.zone:
			p.mismatch(f, "server_groups", "The server group is in zone %s, not in %s.", g.Zone, s.zone)
		default:
			s.groups = append(s.groups, g)
		}
	}
	if len(s.groups) > 1 && p.guesses().OneGroupPerServer {
		f.fail("server_groups", "A server can join only one server group.")
	}
}

func (p *Project) readServerPorts(f *form, s *server) {
	if f.has("interfaces") {
		if f.has("use_public_network") || f.has("use_private_network") {
			f.fail("interfaces", "Cannot be combined with use_public_network or use_private_network.")
		}
		s.ports = p.readPorts(f, s.zone, s.ipv6)
		return
	}
	public, private := f.flag("use_public_network", true), f.flag("use_private_network", false)
	if !public && !private {
		f.fail("use_public_network", "A server needs at least one interface.")
	}
	if public {
		s.ports = append(s.ports, p.publicPort(f, s.ipv6))
	}
	if private && !f.failed() {
		s.ports = append(s.ports, p.privatePort(f, p.defaultNetwork(s.zone)))
	}
}

func (p *Project) refuseServer(f *form, s *server) (refusal reply, refused bool) {
	switch {
	case f.failed():
		return f.refusal(), true
	case s.image.Slug == "":
		if status := cmp.Or(p.guesses().UnknownImageStatus, http.StatusNotFound); status != http.StatusNotFound {
			return respond(status, map[string]string{"image": fmt.Sprintf("%q is not a valid choice.", f.text("image", ""))}), true
		}
		return notFound(), true
	case slices.ContainsFunc(s.groups, (*ServerGroup).full):
		return cmp.Or(p.guesses().GroupFull, GroupFullField).reply(), true
	case p.quota >= 0 && len(p.servers.rows) >= p.quota:
		return p.quotaRefusal.reply(), true
	}
	return reply{}, false
}

func (p *Project) insertServer(s *server, byHand bool) {
	p.servers.add(s.uuid, s)
	for _, v := range s.volumes {
		v.ServerUUID = s.uuid
		p.volumes.add(v.UUID, v)
	}
	for _, g := range s.groups {
		g.Servers = append(g.Servers, s.uuid)
		p.touchMembers(g)
	}
	p.record(Created, s, byHand)
}
