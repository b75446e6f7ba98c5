package cloud

import (
	"context"
	"encoding/json"
	"time"
)

// The lists in this file are for readers that only count. The Project keeps none of them, so they cost no
// lasting memory, and no decision about a Machine ever rests on one.

// DataVolume is a volume that is no server's root volume.
type DataVolume struct {
	UUID   string `json:"uuid"`
	Type   string `json:"type"`
	SizeGB int    `json:"size_gb"`
	Zone   Slug   `json:"zone"`
	// Servers is empty for a detached volume.
	Servers []Ref `json:"servers"`
}

// LoadBalancer spreads traffic over its pools.
type LoadBalancer struct {
	UUID      string    `json:"uuid"`
	Status    string    `json:"status"`
	Zone      Slug      `json:"zone"`
	Addresses []Address `json:"vip_addresses"`
}

// Subnet is an address range of a private network.
type Subnet struct {
	UUID string `json:"uuid"`
	CIDR string `json:"cidr"`
	// Gateway is empty for a subnet without one.
	Gateway string `json:"gateway_address"`
}

func (v DataVolume) id() string   { return v.UUID }
func (l LoadBalancer) id() string { return l.UUID }
func (s Subnet) id() string       { return s.UUID }

// ListDataVolumes reads the volumes. Only its server shows that one is a root volume, so those of a server that
// the Inventory lacks, or whose root volume it does not know yet, are left out too.
func (p *Project) ListDataVolumes(ctx context.Context) ([]*DataVolume, error) {
	servers, err := p.Servers.Current(ctx)
	if err != nil {
		return nil, err
	}
	return list(ctx, p, func(element json.RawMessage) (*DataVolume, error) {
		volume, err := decodeAttachedVolume(element)
		if err != nil || len(volume.Servers) == 0 {
			return volume, err
		}
		server := servers.Get(volume.Servers[0].UUID)
		if server == nil || server.RootVolume().UUID == "" || server.RootVolume().UUID == volume.UUID {
			return nil, nil
		}
		return volume, nil
	}, "/v1/volumes")
}

// decodeAttachedVolume also reads server_uuids, which the API has deprecated and its SDK still relies on.
func decodeAttachedVolume(element json.RawMessage) (*DataVolume, error) {
	wire, err := decodeEntry[struct {
		DataVolume
		ServerUUIDs []string `json:"server_uuids"`
	}](element)
	if err != nil {
		return nil, err
	}
	volume := wire.DataVolume
	if len(volume.Servers) == 0 && len(wire.ServerUUIDs) > 0 {
		volume.Servers = []Ref{{UUID: wire.ServerUUIDs[0]}}
	}
	return &volume, nil
}

// ListLoadBalancers reads the load balancers.
func (p *Project) ListLoadBalancers(ctx context.Context) ([]*LoadBalancer, error) {
	return list(ctx, p, decodeEntry[LoadBalancer], "/v1/load-balancers")
}

// ListSubnets reads the private subnets.
func (p *Project) ListSubnets(ctx context.Context) ([]*Subnet, error) {
	return list(ctx, p, decodeEntry[Subnet], "/v1/subnets")
}

// ListFloatingIPs reads the floating IPs.
func (p *Project) ListFloatingIPs(ctx context.Context) ([]*FloatingIP, error) {
	return p.FloatingIPs().list(ctx)
}

// ListPools reads the pools of all load balancers.
func (p *Project) ListPools(ctx context.Context) ([]*Pool, error) { return p.Pools().list(ctx) }

// ListMembers reads the members of a pool.
func (p *Project) ListMembers(ctx context.Context, poolUUID string) ([]*Member, error) {
	return list(ctx, p, decodeEntry[Member], membersPath, poolUUID)
}

// CachedMembers returns what Members last listed and when, at no cloud call. The time is zero if it never has.
// The map is shared: never change it.
func (p *Project) CachedMembers(poolUUID string) (map[string]*Member, time.Time) {
	// Members would make a catalogue for each pool that ever existed.
	known, ok := p.catalogues.Load(call{path: membersPath, ids: []string{poolUUID}}.url(""))
	if !ok {
		return nil, time.Time{}
	}
	catalogue := known.(*Catalogue[Member])
	catalogue.mu.Lock()
	defer catalogue.mu.Unlock()
	return catalogue.items, catalogue.loadedAt
}
