package machines

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const (
	// PoolsHook is the pre-drain hook that keeps a Node from being drained while it may be a pool member.
	PoolsHook = AnnotationPrefix + "load-balancer-pools"
	// PoolsAnnotation holds the Machine's PoolRecord.
	PoolsAnnotation = AnnotationPrefix + "load-balancer-pools"
	// RequestTag on a member names the request that made it, as PoolRecord.Unanswered does.
	RequestTag = "machine-api-provider-cloudscale_requested_at"
	// PoolsJoined is True while the Machine serves every pool of its spec. Only Machines with pools have it.
	PoolsJoined machinev1.ConditionType = "LoadBalancerPoolsJoined"
	// PoolsHealthy is the health monitors' verdict. Only Machines with an enabled, monitored member have it.
	PoolsHealthy machinev1.ConditionType = "LoadBalancerPoolsHealthy"
)

// PoolRecord is what the provider remembers of a Machine's pools. It is stored data: fields may be
// added, never changed.
type PoolRecord struct {
	// Pools are the UUIDs of the pools in which the Machine may have a member. Each is written before the request.
	Pools []string `json:"pools,omitempty"`
	// Joined are the enabled members that were last seen.
	Joined []providerspec.LoadBalancerPool `json:"joined,omitempty"`
	// Unanswered holds when each request for a member was sent whose result is not known.
	Unanswered []time.Time `json:"unanswered,omitempty"`
	// Health is the monitor's last verdict on the enabled members, by pool. Pools without a monitor are left out.
	Health map[string]string `json:"health,omitempty"`
	// Leaving are the members on their way out, by UUID. Each is written before it is disabled.
	Leaving map[string]LeavingMember `json:"leaving,omitempty"`
	// HeldSince is when the Machine began to stay because it is the last healthy one of a pool.
	HeldSince time.Time `json:"heldSince,omitzero"`
}

// LeavingMember is a member that is disabled, or about to be, and will then be removed.
type LeavingMember struct {
	Pool  string    `json:"pool"`
	Since time.Time `json:"since"`
	// DisabledAt is when it was first known to be disabled.
	DisabledAt time.Time `json:"disabledAt,omitzero"`
	// ByHand marks one that was disabled already, which the provider never enables.
	ByHand bool `json:"byHand,omitempty"`
}

// PoolRecordOf returns the Machine's record. One that cannot be read counts as empty, and is rebuilt from the cloud.
func PoolRecordOf(machine *machinev1.Machine) PoolRecord {
	var record PoolRecord
	if text, ok := machine.Annotations[PoolsAnnotation]; !ok || json.Unmarshal([]byte(text), &record) != nil {
		return PoolRecord{}
	}
	return record
}

// JoinedPools returns the pools in which the Machine has an enabled member, with their ports.
func JoinedPools(machine *machinev1.Machine) []providerspec.LoadBalancerPool {
	return PoolRecordOf(machine).Joined
}

// WantedPools returns the pools of the spec, spelt as JoinedPools spells them. While an edit has broken
// the field, it returns none and false.
func WantedPools(machine *machinev1.Machine) (pools []providerspec.LoadBalancerPool, sound bool) {
	spec := Spec(machine)
	if !spec.Sound("loadBalancerPools") {
		return nil, false
	}
	for _, pool := range spec.Spec.LoadBalancerPools {
		pools = append(pools, CanonicalPool(pool))
	}
	return pools, true
}

// CanonicalPool returns the one spelling of an entry, so that equal entries compare equal.
func CanonicalPool(pool providerspec.LoadBalancerPool) providerspec.LoadBalancerPool {
	pool.UUID = strings.ToLower(strings.TrimSpace(pool.UUID))
	if pool.MonitorPort == pool.Port {
		pool.MonitorPort = 0
	}
	return pool
}

// ServesItsPools reports whether the Machine's spec has no pools, or the Machine has joined all of them.
func ServesItsPools(machine *machinev1.Machine) bool {
	wanted, sound := WantedPools(machine)
	joined := JoinedPools(machine)
	return sound && !slices.ContainsFunc(wanted, func(pool providerspec.LoadBalancerPool) bool { return !slices.Contains(joined, pool) })
}

// MemberTags returns the tags of a pool member that is made for the Machine.
func (id Identity) MemberTags() cloud.Tags {
	tags := id.Tags()
	tags[UIDTag] = id.UID
	return tags
}

// OwnsMember reports whether a pool member with these tags is the Machine's. No other may be changed.
func (id Identity) OwnsMember(tags cloud.Tags) bool {
	return id.Name != "" && id.Cluster != "" && tags[NameTag] == id.Name && tags[ClusterTag] == id.Cluster
}

// LeavesPools reports whether the Machine must be in no pool: its server is gone, or nothing but the
// pools keeps its Node from being drained. Until then it serves, however long another hook holds it.
// A Machine that an operation takes down is out for that long.
func LeavesPools(machine *machinev1.Machine) bool {
	othersHold := len(ForeignPreDrainHooks(machine.Spec.LifecycleHooks)) > 0
	// A drain that is skipped skips its hooks too.
	return Phase(machine) == machinev1.PhaseFailed || OperationOf(machine).OutOfService() ||
		Deleting(machine) && (!othersHold || conditions.IsTrue(machine, machinev1.MachineDrained))
}

// PossiblePools returns the UUIDs of the pools in the Machine's record and in its spec, sorted.
func PossiblePools(machine *machinev1.Machine) []string {
	uuids := PoolRecordOf(machine).Pools
	wanted, _ := WantedPools(machine)
	for _, pool := range wanted {
		uuids = append(uuids, pool.UUID)
	}
	slices.Sort(uuids)
	return slices.Compact(uuids)
}

// PointsAt reports whether the member has an address of the server. Private networks may share an address range,
// so the subnet counts too.
func PointsAt(member *cloud.Member, server *cloud.Server) bool {
	return slices.ContainsFunc(server.Interfaces, func(nic cloud.Interface) bool {
		return slices.Contains(nic.Addresses, cloud.Address{Address: member.Address, Subnet: member.Subnet})
	})
}
