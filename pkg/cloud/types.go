package cloud

import (
	"strings"
	"time"
)

// Server states that the provider tells apart. The cloud has more, and may add others.
const (
	StatusRunning  = "running"
	StatusChanging = "changing"
)

// GroupCapacity is the most servers that an anti-affinity group holds.
const GroupCapacity = 4

// Tags are the key and value pairs of a resource.
type Tags map[string]string

// Ref points at another resource.
type Ref struct {
	UUID string `json:"uuid"`
}

// Slug names a zone or an image.
type Slug struct {
	Slug string `json:"slug"`
}

// Server is a virtual machine. Those that an Inventory returns are shared: never change one.
type Server struct {
	UUID         string         `json:"uuid"`
	Name         string         `json:"name"`
	Status       string         `json:"status"`
	CreatedAt    time.Time      `json:"created_at"`
	Zone         Slug           `json:"zone"`
	Flavor       ServerFlavor   `json:"flavor"`
	Image        Slug           `json:"image"`
	Volumes      []ServerVolume `json:"volumes"`
	Interfaces   []Interface    `json:"interfaces"`
	ServerGroups []Ref          `json:"server_groups"`
	Tags         Tags           `json:"tags"`

	SSHHostKeys     Listed `json:"ssh_host_keys"`
	SSHFingerprints Listed `json:"ssh_fingerprints"`
}

// ShortName is the server's name up to the first dot, which is the name of its Node.
func (s *Server) ShortName() string {
	short, _, _ := strings.Cut(s.Name, ".")
	return short
}

// RootVolume is the first volume. Its UUID is empty for a while after the create.
func (s *Server) RootVolume() ServerVolume {
	if len(s.Volumes) == 0 {
		return ServerVolume{}
	}
	return s.Volumes[0]
}

// ServerFlavor is the size of a server.
type ServerFlavor struct {
	Slug     string `json:"slug"`
	VCPUs    int    `json:"vcpu_count"`
	MemoryGB int    `json:"memory_gb"`
}

// ServerVolume is a volume as its server lists it.
type ServerVolume struct {
	UUID   string `json:"uuid"`
	SizeGB int    `json:"size_gb"`
}

// Interface is a network interface of a server.
type Interface struct {
	Type      string    `json:"type"`
	Network   Ref       `json:"network"`
	Addresses []Address `json:"addresses"`
}

// IsPublic reports whether the interface is on the internet.
func (i Interface) IsPublic() bool { return i.Type == "public" }

// Address is an IP address of an interface.
type Address struct {
	Address string `json:"address"`
	Subnet  Ref    `json:"subnet"`
}

// ServerRequest is the body of a create. Unset fields are left out, as the API's handling of null is unknown.
type ServerRequest struct {
	Name         string             `json:"name"`
	Flavor       string             `json:"flavor"`
	Image        string             `json:"image"`
	Zone         string             `json:"zone,omitempty"`
	VolumeSizeGB int                `json:"volume_size_gb,omitempty"`
	SSHKeys      []string           `json:"ssh_keys"`
	UseIPv6      *bool              `json:"use_ipv6,omitempty"`
	Interfaces   []InterfaceRequest `json:"interfaces,omitempty"`
	ServerGroups []string           `json:"server_groups,omitempty"`
	UserData     string             `json:"user_data,omitempty"`
	Tags         Tags               `json:"tags,omitempty"`
}

// InterfaceRequest asks for an interface. Nil Addresses lets the cloud pick one; empty means none.
type InterfaceRequest struct {
	Network   string           `json:"network,omitempty"`
	Addresses []AddressRequest `json:"addresses,omitzero"`
}

// AddressRequest asks for an address of a subnet.
type AddressRequest struct {
	Subnet  string `json:"subnet,omitempty"`
	Address string `json:"address,omitempty"`
}

// Volume is a disk.
type Volume struct {
	UUID string `json:"uuid"`
	Tags Tags   `json:"tags"`
}

// ServerGroup keeps its members on different hosts.
type ServerGroup struct {
	UUID    string `json:"uuid"`
	Name    string `json:"name"`
	Zone    Slug   `json:"zone"`
	Servers []Ref  `json:"servers"`
	Tags    Tags   `json:"tags"`
}

// Flavor is a server size on offer.
type Flavor struct {
	Slug     string `json:"slug"`
	VCPUs    int    `json:"vcpu_count"`
	MemoryGB int    `json:"memory_gb"`
	GPU      GPU    `json:"gpu"`
	Zones    []Slug `json:"zones"`
}

// GPU describes the GPUs of a flavor. It is zero for a flavor without.
type GPU struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Image is a stock image.
type Image struct {
	Slug  string `json:"slug"`
	Zones []Slug `json:"zones"`
}

// CustomImage is an imported image. Its slug is stored without "custom:" and need not be unique.
type CustomImage struct {
	UUID      string    `json:"uuid"`
	Slug      string    `json:"slug"`
	CreatedAt time.Time `json:"created_at"`
	Zones     []Slug    `json:"zones"`
}

// Network is a private network.
type Network struct {
	UUID    string `json:"uuid"`
	Zone    Slug   `json:"zone"`
	Subnets []Ref  `json:"subnets"`
}

// resource is anything that the API returns. One without an ID comes from a broken answer.
type resource interface{ id() string }

func (s Server) id() string      { return s.UUID }
func (v Volume) id() string      { return v.UUID }
func (g ServerGroup) id() string { return g.UUID }
func (f Flavor) id() string      { return f.Slug }
func (i Image) id() string       { return i.Slug }
func (i CustomImage) id() string { return i.UUID }
func (n Network) id() string     { return n.UUID }
