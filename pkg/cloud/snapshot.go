package cloud

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Snapshot is the project's servers at one moment.
type Snapshot struct {
	servers map[string]*Server
}

// Get returns the server with the UUID, or nil.
func (s Snapshot) Get(uuid string) *Server { return s.servers[uuid] }

// All yields every server, in no order.
func (s Snapshot) All() iter.Seq[*Server] { return maps.Values(s.servers) }

// Where returns the servers that match, oldest first.
func (s Snapshot) Where(matches func(*Server) bool) []*Server {
	var found []*Server
	for _, server := range s.servers {
		if matches(server) {
			found = append(found, server)
		}
	}
	slices.SortFunc(found, func(a, b *Server) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.UUID, b.UUID))
	})
	return found
}
