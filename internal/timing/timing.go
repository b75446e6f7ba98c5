// Package timing names the provider's pauses and deadlines. They follow its two interval flags, so that
// a test or an operator can make all of it faster or slower at once.
package timing

import (
	"cmp"
	"time"
)

// The flags' defaults.
const (
	DefaultInventory = 30 * time.Second
	DefaultRetry     = time.Minute
)

// Intervals are the values of -inventory-interval and -retry-interval. Zero is the default.
type Intervals struct{ Inventory, Retry time.Duration }

// Durations holds every duration that follows the intervals. The comments give the defaults.
type Durations struct {
	// LongestRetry caps every backoff (1 min).
	LongestRetry time.Duration
	// SlowRetry is the shortest pause after a fault that only a person can fix (30 s).
	SlowRetry time.Duration
	// QuickRetry is the pause after a fault that usually clears by itself (5 s).
	QuickRetry time.Duration
	// FirstRequeue starts the work queue's own backoff (500 ms).
	FirstRequeue time.Duration
	// ShortestPoll and LongestPoll bound the pause between checks on work in the cloud (500 ms, 30 s).
	ShortestPoll, LongestPoll time.Duration
	// RepeatDelete is how long a server may linger before its DELETE is sent again (1 min).
	RepeatDelete time.Duration
	// QueuedQuietly is how long a Machine waits for its create before its status says so (5 s).
	QueuedQuietly time.Duration
	// QueueRecount is how long a queued Machine's status may give a place that it has left (5 min).
	QueueRecount time.Duration
	// TurnLapses is how long a queued Machine that was woken has to take its turn (30 s).
	TurnLapses time.Duration
	// CreateCoolDown is how long a cut in the limit on creates lasts, and how long a pause ends a burst (1 min).
	CreateCoolDown time.Duration
	// AbsenceGap is the least time between the two lists that prove a server absent (10 s).
	AbsenceGap time.Duration
	// CauseHold is how long a condition keeps its text while the cloud fails in changing ways (15 s).
	CauseHold time.Duration
	// EvidenceMaxAge is how long the fleet's evidence about a token is reused (1 s).
	EvidenceMaxAge time.Duration
	// VolumePoll is the pause between checks for data volumes to detach (10 s).
	VolumePoll time.Duration
	// MemberPoll is the pause between checks for a pool member that may yet appear, or waits to leave (10 s).
	MemberPoll time.Duration
	// MemberGrace is how long a disabled pool member stays for its open connections (30 s).
	MemberGrace time.Duration
	// MemberHold is the longest that a pool's last healthy member stays, and that one Machine keeps
	// others from leaving (30 min).
	MemberHold time.Duration
	// NodeSettle is how long a Node must have been fit for work to count as usable (1 min).
	NodeSettle time.Duration
	// RepeatAction is how long a start, stop, reboot or resize without an answer waits to be sent again (3 min).
	RepeatAction time.Duration
	// ServicesMaxAge is how long the load balancers that Services claim are remembered (30 s).
	ServicesMaxAge time.Duration
	// ObjectCount is the pause between counts of health checks and autoscalers (1 min).
	ObjectCount time.Duration
	// SeriesGrace is how long the series of a deleted MachineSet stay (10 min).
	SeriesGrace time.Duration
	// Lease is how long a leader's Lease lasts, and LeaseRenewal how long the leader tries to renew it. They are
	// OpenShift's convention (137 s, 107 s), never more, and never less than client-go's (15 s, 10 s).
	Lease, LeaseRenewal time.Duration
	// CostSettings is the pause between reads of the ConfigMap with prices and quota (1 min).
	CostSettings time.Duration

	// Recheck is the pause between checks of a Machine's pools, and between rounds of the preflight (30 s).
	Recheck time.Duration
	// SetResync is the pause between reconciles of a MachineSet at rest (30 s, and never more).
	SetResync time.Duration
	// DriftDebounce, RolloutDebounce, ExporterDebounce and PreflightDebounce let a burst of changes share a
	// reconcile (10 s, 2 s, 3 s, 1 s).
	DriftDebounce, RolloutDebounce, ExporterDebounce, PreflightDebounce time.Duration
	// RolloutPoll is the pause between reconciles of a set while a Machine is being replaced (10 s).
	RolloutPoll time.Duration
	// RenderRetry is how long the preflight lets a failed render stand while nothing changes (10 min).
	RenderRetry time.Duration
	// Sweep is the pause between sweeps for orphans (15 s).
	Sweep time.Duration
	// PoolScan is the pause between sweeps that read every load balancer pool (1 h).
	PoolScan time.Duration
	// ResourceFirstList is the pause before a list that only the metrics need is read for the first time, and
	// ResourceList that before any other call for them (30 s, 2 min).
	ResourceFirstList, ResourceList time.Duration
	// ResourceMaxAge is the age at which such a list is due again (10 min).
	ResourceMaxAge time.Duration
}

// Of returns the durations for the intervals.
func Of(intervals Intervals) Durations {
	inventory, retry := cmp.Or(intervals.Inventory, DefaultInventory), cmp.Or(intervals.Retry, DefaultRetry)
	// Sets are reconciled from caches, so a slow inventory need not slow them.
	sets := min(inventory, DefaultInventory)
	return Durations{
		LongestRetry:   retry,
		SlowRetry:      retry / 2,
		QuickRetry:     retry / 12,
		FirstRequeue:   retry / 120,
		ShortestPoll:   max(retry/120, 100*time.Millisecond),
		LongestPoll:    retry / 2,
		RepeatDelete:   retry,
		QueuedQuietly:  retry / 12,
		QueueRecount:   5 * retry,
		TurnLapses:     retry / 2,
		CreateCoolDown: retry,
		AbsenceGap:     retry / 6,
		CauseHold:      retry / 4,
		EvidenceMaxAge: retry / 60,
		VolumePoll:     retry / 6,
		MemberPoll:     retry / 6,
		MemberGrace:    retry / 2,
		MemberHold:     30 * retry,
		NodeSettle:     retry,
		RepeatAction:   3 * retry,
		ServicesMaxAge: retry / 2,
		ObjectCount:    retry,
		SeriesGrace:    10 * retry,
		Lease:          max(min(retry, DefaultRetry)*137/60, 15*time.Second),
		LeaseRenewal:   max(min(retry, DefaultRetry)*107/60, 10*time.Second),
		CostSettings:   retry,

		Recheck:           inventory,
		SetResync:         sets,
		DriftDebounce:     sets / 3,
		RolloutDebounce:   sets / 15,
		ExporterDebounce:  sets / 10,
		PreflightDebounce: inventory / 30,
		RolloutPoll:       sets / 3,
		RenderRetry:       20 * inventory,
		Sweep:             inventory / 2,
		PoolScan:          120 * inventory,
		ResourceFirstList: inventory,
		ResourceList:      4 * inventory,
		ResourceMaxAge:    20 * inventory,
	}
}

// Poll grows with the time already waited, so that short waits end promptly and long ones are cheap.
func (d Durations) Poll(waited time.Duration) time.Duration {
	return min(max(waited/4, d.ShortestPoll), d.LongestPoll)
}
