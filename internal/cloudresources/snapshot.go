// Package cloudresources lists what the projects hold besides servers, for the metrics alone. It spends
// few calls on that: one list at a time, in turn, and none on a pool that a controller reads anyway.
package cloudresources

import (
	"iter"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// List is a collection as it was last read. Its items are shared: never change one.
type List[T any] struct {
	Items []*T
	// At is zero until the list has been read.
	At time.Time
}

// Known reports whether the list has been read.
func (l List[T]) Known() bool { return !l.At.IsZero() }

// Snapshot is what one token sees.
type Snapshot struct {
	Volumes       List[cloud.DataVolume]
	LoadBalancers List[cloud.LoadBalancer]
	FloatingIPs   List[cloud.FloatingIP]
	Subnets       List[cloud.Subnet]
	Pools         List[cloud.Pool]
	// Members holds the pools whose members have been read, by UUID.
	Members map[string]Members
}

// Members are a pool's members. Only their numbers are kept, as a Service's pool has one for each Node.
type Members struct {
	ByHealth map[string]int
	At       time.Time
}

func countMembers(members iter.Seq[*cloud.Member], at time.Time) Members {
	counts := map[string]int{"up": 0, "down": 0}
	for member := range members {
		counts[healthOf(member)]++
	}
	return Members{ByHealth: counts, At: at}
}

func healthOf(member *cloud.Member) string {
	if !member.Enabled {
		return "disabled"
	}
	switch member.MonitorStatus {
	case "up", "down", "changing", "no_monitor":
		return member.MonitorStatus
	default:
		return "unknown"
	}
}
