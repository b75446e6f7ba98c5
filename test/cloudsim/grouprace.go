package cloudsim

import (
	"slices"
	"time"
)

// GroupCreateGap is the time that the vendor keeps between creates into one server group.
const GroupCreateGap = 5 * time.Second

// GroupRace is a pair of creates into one server group that overlapped, or
// arrived less than GroupCreateGap apart.
type GroupRace struct {
	GroupUUID string
	// Earlier and Later are the servers' names.
	Earlier, Later string
	// Gap is the time between the arrivals of the two requests.
	Gap time.Duration
	// Overlapped tells that the later one arrived before the earlier one's answer was due.
	Overlapped bool
}

// RaceOutcome is what happens to the later create of a GroupRace.
type RaceOutcome int

// The outcomes of a race.
const (
	// RaceSucceeds leaves no trace in the API, which never shows a server's host.
	RaceSucceeds RaceOutcome = iota
	// RaceRefused answers 400 on server_groups.
	RaceRefused
	// RaceEndsInError creates the server, whose first boot ends in the status "error".
	RaceEndsInError
)

// groupCreate is an accepted create into a group.
type groupCreate struct {
	name                  string
	arrivedAt, answeredAt time.Time
}

// GroupRaces returns every race so far, in the order the later creates were worked on.
func (p *Project) GroupRaces() []GroupRace {
	defer p.cloud.lock()()
	return slices.Clone(p.groupRaces)
}

// recordRaces reports whether the create of a server races with an earlier one.
func (p *Project) recordRaces(s *server, arrivedAt time.Time) (raced bool) {
	for _, g := range s.groups {
		for _, earlier := range p.groupCreates[g.UUID] {
			gap, overlapped := arrivedAt.Sub(earlier.arrivedAt).Abs(), arrivedAt.Before(earlier.answeredAt)
			if overlapped || gap < GroupCreateGap {
				p.groupRaces = append(p.groupRaces, GroupRace{g.UUID, earlier.name, s.name, gap, overlapped})
				raced = true
			}
		}
	}
	return raced
}
