package cloudsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// The monitor statuses that the simulator gives a pool member.
const (
	MonitorUp       = "up"
	MonitorDown     = "down"
	MonitorChanging = "changing"
	NoMonitor       = "no_monitor"
)

// UpCount is how many members of a pool were enabled and "up" from a moment on.
type UpCount struct {
	Time time.Time
	Up   int
}

// healthCheck is the latest result for a member. It may not show in its status yet.
type healthCheck struct{ status string }

// SetServing decides whether health checks of an address pass, on every port.
// No address serves until it is set to, whatever the state of its server.
func (p *Project) SetServing(address string, serving bool) {
	defer p.cloud.lock()()
	p.serving[netip.MustParseAddr(address).String()] = serving
	for _, pool := range p.pools.rows {
		p.checkHealth(pool.UUID)
	}
}

// SetClosedPorts has health checks of these ports fail on every address, in place of the ports given before.
func (p *Project) SetClosedPorts(ports ...int) {
	defer p.cloud.lock()()
	p.closedPorts = slices.Clone(ports)
	for _, pool := range p.pools.rows {
		p.checkHealth(pool.UUID)
	}
}

// UpHistory returns every change in a pool's number of members that are enabled
// and "up", oldest first. It begins with 0 at the pool's creation, ends with the
// current number, and outlives the pool.
func (p *Project) UpHistory(poolUUID string) []UpCount {
	defer p.cloud.lock()()
	history, known := p.upHistory[poolUUID]
	if !known {
		panic(fmt.Sprintf("cloudsim: no pool ever had the ID %q", poolUUID))
	}
	return slices.Clone(history)
}

// checkHealth must follow every change to a pool's members or monitor.
func (p *Project) checkHealth(poolUUID string) {
	monitor := p.monitorOf(poolUUID)
	for _, m := range p.membersOf(p.pools.must(poolUUID)) {
		switch {
		case monitor == nil:
			m.MonitorStatus = NoMonitor
			delete(p.healthChecks, m.UUID)
		case !m.Enabled && !p.guesses().MonitorDisabledMembers:
			m.MonitorStatus = MonitorDown
			delete(p.healthChecks, m.UUID)
		default:
			p.checkMember(m)
		}
	}
	p.recordUpCount(poolUUID)
}

// checkMember shows a new result once it has held for the MonitorDelay.
func (p *Project) checkMember(m *Member) {
	check := &healthCheck{MonitorDown}
	if p.serving[m.Address] && !slices.Contains(p.closedPorts, cmp.Or(m.MonitorPort, m.ProtocolPort)) {
		check.status = MonitorUp
	}
	previous := p.healthChecks[m.UUID]
	if previous == nil {
		m.MonitorStatus = MonitorChanging
	} else if previous.status == check.status {
		return
	}
	p.healthChecks[m.UUID] = check
	p.cloud.after(p.cloud.options.MonitorDelay, func() {
		if p.healthChecks[m.UUID] == check {
			m.MonitorStatus = check.status
			p.recordUpCount(m.PoolUUID)
		}
	})
}

func (p *Project) recordUpCount(poolUUID string) {
	up := len(p.members.where(func(m *Member) bool {
		return m.PoolUUID == poolUUID && m.Enabled && m.MonitorStatus == MonitorUp
	}))
	history := p.upHistory[poolUUID]
	if len(history) == 0 || history[len(history)-1].Up != up {
		p.upHistory[poolUUID] = append(history, UpCount{p.cloud.now, up})
	}
}
