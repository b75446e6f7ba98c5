package metrics

const (
	storageTimeout  = "timeout"
	storageDeadNode = "dead_node"
)

var storageFamily = Family{Gate: "StorageMetrics", Summary: "The wait for data volumes to detach."}

var storageWaitsAbandoned = define(Definition{
	Name: "volume_waits_abandoned_total", Type: Counter, Family: storageFamily, Stability: Alpha, Labels: []string{"reason"},
	Help: "Servers given up for deletion with data volumes attached: after the deadline (timeout) or at once (dead_node).",
	zero: combinations([]string{storageTimeout, storageDeadNode}),
})

// VolumesTimedOut counts a server whose data volumes outlasted their deadline.
func (r *Recorder) VolumesTimedOut() { r.counter(storageWaitsAbandoned, storageTimeout).Inc() }

// VolumesOnDeadNode counts a server whose data volumes were not waited for.
func (r *Recorder) VolumesOnDeadNode() { r.counter(storageWaitsAbandoned, storageDeadNode).Inc() }
