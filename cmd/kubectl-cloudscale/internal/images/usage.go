package images

import (
	"bytes"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// spec is a Machine or a set's template, as far as images go.
type spec struct {
	// name has the namespace in front unless that is the session's.
	name    string
	machine *machinev1.Machine
	// set is nil for a Machine.
	set *machinev1.MachineSet
	// server is nil unless the project lists the Machine's.
	server *cloud.ServerOrigin
	// image is empty if it is a slug of what may be another project.
	image string
	// zone is empty for the project's default, which the API does not tell.
	zone string
}

func (s spec) String() string {
	if s.set != nil {
		return "MachineSet " + s.name
	}
	return "Machine " + s.name
}

func (m Manager) specsOf(fleet live.Fleet, s *survey) []spec {
	var specs []spec
	add := func(name string, machine *machinev1.Machine, set *machinev1.MachineSet) {
		parsed := machines.Spec(machine).Spec
		next := spec{
			name: name, machine: machine, set: set, server: s.server(machines.IdentityOf(machine).Bound()),
			image: strings.TrimSpace(parsed.Image), zone: strings.ToLower(strings.TrimSpace(parsed.Zone)),
		}
		if machine.Namespace != m.Session.Namespace {
			next.name = machine.Namespace + "/" + name
		}
		if next.server != nil {
			next.zone = next.server.Zone.Slug
		} else if bootimage.BySlug(next.image) && !m.mayBelong(machine, s) {
			next.image = ""
		}
		specs = append(specs, next)
	}
	for i := range fleet.Sets {
		add(fleet.Sets[i].Name, machines.FromTemplate(&fleet.Sets[i]), &fleet.Sets[i])
	}
	for i := range fleet.Machines {
		add(fleet.Machines[i].Name, &fleet.Machines[i], nil)
	}
	return specs
}

// mayBelong treats another namespace like another cluster, whose tokens are not ours to read.
func (m Manager) mayBelong(machine *machinev1.Machine, s *survey) bool {
	source, err := projects.SourceOf(machine)
	return machine.Namespace == m.Session.Namespace &&
		(err != nil || strings.TrimSpace(m.TokenSecret) != "" || slices.Contains(s.sources, source))
}

// mentions goes by the raw text, so that a spec which does not parse still protects the image that it means.
func (s spec) mentions(uuid string) bool {
	value := s.machine.Spec.ProviderSpec.Value
	return value != nil && bytes.Contains(bytes.ToLower(value.Raw), []byte(strings.ToLower(uuid)))
}

// Users use an image, or may.
type Users struct {
	// MachineSets would create their next server from it.
	MachineSets []string `json:"machineSets"`
	Machines    []string `json:"machines"`
	// OtherServers have no Machine in this cluster.
	OtherServers []string `json:"otherServers"`
}

func (u Users) any() bool { return len(u.MachineSets)+len(u.Machines)+len(u.OtherServers) > 0 }

// String names a few users, and counts many.
func (u Users) String() string {
	var parts []string
	add := func(names []string, most int, kind, counted string) {
		switch {
		case len(names) > most:
			parts = append(parts, console.Count(len(names), counted))
		case len(names) > 1:
			parts = append(parts, kind+"s "+strings.Join(names, ", "))
		case len(names) == 1:
			parts = append(parts, kind+" "+names[0])
		}
	}
	add(u.MachineSets, 3, "MachineSet", "MachineSet")
	add(u.Machines, 1, "Machine", "Machine")
	add(u.OtherServers, 1, "server", "other server")
	return strings.Join(parts, "; ")
}

// usage returns the users of each image, by its UUID.
func (s *survey) usage() map[string]*Users {
	usage := map[string]*Users{}
	for _, image := range s.images {
		usage[image.UUID] = &Users{MachineSets: []string{}, Machines: []string{}, OtherServers: []string{}}
	}
	hasMachine := map[*cloud.ServerOrigin]bool{}
	for _, spec := range s.specs {
		hasMachine[spec.server] = true
		for _, image := range s.imagesOfSpec(spec) {
			if users := usage[image.UUID]; spec.set != nil {
				users.MachineSets = append(users.MachineSets, spec.name)
			} else {
				users.Machines = append(users.Machines, spec.name)
			}
		}
	}
	for _, server := range s.servers {
		if hasMachine[server] {
			continue
		}
		for _, image := range s.imagesOfServer(server) {
			usage[image.UUID].OtherServers = append(usage[image.UUID].OtherServers, server.Name)
		}
	}
	return usage
}

func (s *survey) imagesOfSpec(spec spec) []*cloud.ImageDetails {
	used := s.matching(spec.image)
	switch {
	case spec.server != nil:
		used = s.imagesOfServer(spec.server)
	case machines.Provisioned(spec.machine), machines.Status(spec.machine).Attempt != nil:
		// It may have a server that the list does not show, from any image with its slug.
	default:
		used = used[:min(len(used), 1)]
	}
	return s.imagesWhere(func(image *cloud.ImageDetails) bool {
		return slices.Contains(used, image) || spec.mentions(image.UUID)
	})
}

// imagesOfServer returns the images that the server can have been created from. It shows only a slug and a name, which
// images share and can change. What it shows after such a change is unknown, so the less fits, the more images count.
func (s *survey) imagesOfServer(server *cloud.ServerOrigin) []*cloud.ImageDetails {
	if shown := server.Image.Slug; shown != "" && !bootimage.IsCustom(shown) {
		return nil
	}
	byFit := map[int][]*cloud.ImageDetails{}
	best := 0
	for _, image := range s.images {
		later := !server.CreatedAt.IsZero() && image.CreatedAt.After(server.CreatedAt)
		elsewhere := server.Zone.Slug != "" && len(image.Zones) > 0 && !slices.Contains(image.Zones, server.Zone)
		if later || elsewhere {
			continue
		}
		fit := 0
		if bootimage.Names(server.Image.Slug, &image.CustomImage) {
			fit++
		}
		if image.Name != "" && image.Name == server.Image.Name {
			fit++
		}
		byFit[fit], best = append(byFit[fit], image), max(best, fit)
	}
	return byFit[best]
}

// zoneUsers names one user of the slug in each zone, a MachineSet if there is one. The empty zone is the default.
func (s *survey) zoneUsers(slug string) map[string]string {
	users := map[string]string{}
	add := func(zone, user string) {
		if users[zone] == "" {
			users[zone] = user
		}
	}
	for _, spec := range s.specs {
		if spec.image == bootimage.Prefix+slug {
			add(spec.zone, spec.String())
		}
	}
	// The templates of other clusters cannot be seen, but their servers can.
	for _, server := range s.servers {
		if server.Image.Slug == bootimage.Prefix+slug {
			add(server.Zone.Slug, "server "+server.Name)
		}
	}
	return users
}
