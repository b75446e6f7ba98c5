package scenario

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// IdentityTags returns the two tags that tie a server to a Machine of this cluster.
func IdentityTags(machine string) map[string]string {
	return map[string]string{NameTag: machine, ClusterTag: ClusterID}
}

// ServersOf returns the servers that carry a Machine's identity tags.
func (s *Scenario) ServersOf(machine string) []cloudsim.Server {
	s.T.Helper()
	servers := slices.DeleteFunc(s.Project.Servers(), func(server cloudsim.Server) bool {
		return server.Tags[NameTag] != machine || server.Tags[ClusterTag] != ClusterID
	})
	if len(servers) == 0 {
		s.assertKnown(machine, &machinev1.Machine{})
	}
	return servers
}

// MembersOf returns the members of a pool that carry a Machine's name.
func (s *Scenario) MembersOf(pool, machine string) []cloudsim.Member {
	s.T.Helper()
	members := slices.DeleteFunc(s.Project.Members(pool), func(member cloudsim.Member) bool {
		return member.Tags[NameTag] != machine
	})
	if len(members) == 0 {
		s.assertKnown(machine, &machinev1.Machine{})
	}
	return members
}

// Server returns a Machine's server, and fails unless it has exactly one.
func (s *Scenario) Server(machine string) cloudsim.Server {
	s.T.Helper()
	servers := s.ServersOf(machine)
	require.Len(s.T, servers, 1, "servers of Machine %s", machine)
	return servers[0]
}

// WaitServer waits until a Machine has exactly one server and it meets the condition.
func (s *Scenario) WaitServer(machine, what string, holds func(cloudsim.Server) bool) cloudsim.Server {
	s.T.Helper()
	var servers []cloudsim.Server
	s.WaitUntil("the server of "+machine+" to "+what, func() bool {
		servers = s.ServersOf(machine)
		return len(servers) == 1 && holds(servers[0])
	})
	return servers[0]
}

// SeedServer adds the server that Terraform or APPUiO's provider would have made for the Machine
// s.Name(machine): the seed, with its name and the identity tags.
func (s *Scenario) SeedServer(machine string, seed cloudsim.ServerSeed) cloudsim.Server {
	machine = s.Name(machine)
	seed.Name, seed.Tags = machine+"."+BaseDomain, with(IdentityTags(machine), seed.Tags)
	return s.Project.AddServer(seed)
}

// RootVolume returns the root volume of a Machine's server.
func (s *Scenario) RootVolume(machine string) cloudsim.Volume {
	s.T.Helper()
	volume, found := s.Project.Volume(s.Server(machine).RootVolumeUUID)
	require.True(s.T, found, "root volume of Machine %s", machine)
	return volume
}

// CloudWrites returns the route of every request but GET so far, such as "POST /v1/servers".
func (s *Scenario) CloudWrites() []string {
	var routes []string
	for _, request := range s.Cloud.Writes() {
		routes = append(routes, request.Route)
	}
	return routes
}
