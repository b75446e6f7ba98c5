package metrics

var (
	createLimit = define(Definition{
		Name: "create_limit", Type: Gauge, Family: cloudFamily, Stability: Beta,
		Help: "How many server creates may be in flight now. It starts at 2, and follows the cloud's pace.",
	})
	createsInFlight = define(Definition{
		Name: "creates_in_flight", Type: Gauge, Family: cloudFamily, Stability: Beta,
		Help: "Server creates that count against the limit, those that never got an answer included.",
	})
	createsQueued = define(Definition{
		Name: "creates_queued", Type: Gauge, Family: cloudFamily, Stability: Beta,
		Help: "Machines that wait for their turn to be created.",
	})
)

// WatchCreates reports the pace of server creates.
func (r *Recorder) WatchCreates(pace func() (limit, inFlight, queued int)) {
	r.addGauges(func(s *scrape) {
		limit, inFlight, queued := pace()
		s.add(createLimit, float64(limit))
		s.add(createsInFlight, float64(inFlight))
		s.add(createsQueued, float64(queued))
	})
}
