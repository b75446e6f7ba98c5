package userdata

import "k8s.io/utils/lru"

const (
	maxRememberedFailures = 2048

	// strikesForSiblings is how many renders in a row must hit a limit before
	// the siblings are refused unseen. One alone may be that Machine's own fault.
	strikesForSiblings = 2
)

// failures remembers which inputs failed, by digest, so it holds no secret.
// Lookups may be concurrent; records come one at a time.
type failures struct {
	byMachine  *lru.Cache // digest to Error
	bySiblings *lru.Cache // digest to strikes
}

type strikes struct {
	count int
	last  Error
}

func newFailures() failures {
	return failures{byMachine: lru.New(maxRememberedFailures), bySiblings: lru.New(maxRememberedFailures)}
}

func (f failures) lookup(input fingerprint) error {
	if known, ok := f.byMachine.Get(input.machine); ok {
		failure := known.(Error)
		return &failure
	}
	if s := f.strikes(input); s.count >= strikesForSiblings {
		return &s.last
	}
	return nil
}

func (f failures) recordSuccess(input fingerprint) {
	f.bySiblings.Remove(input.siblings)
}

func (f failures) record(input fingerprint, failure Error) {
	f.byMachine.Add(input.machine, failure)
	switch failure.Kind {
	case KindCPULimit, KindMemoryLimit, KindDepthLimit, KindOutputLimit:
		f.bySiblings.Add(input.siblings, strikes{count: f.strikes(input).count + 1, last: failure})
	default:
	}
}

func (f failures) strikes(input fingerprint) strikes {
	known, _ := f.bySiblings.Get(input.siblings)
	s, _ := known.(strikes)
	return s
}
