package cloudsim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func inGroup(name, group string) object {
	return object{"name": name, "server_groups": []string{group}}
}

func (f fixture) addGroup() string {
	return f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "worker"}).UUID
}

func TestCreatesLessThanFiveSecondsApartRaceInTheirGroup(t *testing.T) {
	f := start(t, cloudsim.Options{})
	group := f.addGroup()
	f.create(inGroup("a", group))
	f.create(inGroup("elsewhere", f.addGroup()))
	f.clock.Step(5 * time.Second)
	f.create(inGroup("b", group))
	f.clock.Step(4 * time.Second)
	f.create(inGroup("c", group))
	want := cloudsim.GroupRace{GroupUUID: group, Earlier: "b", Later: "c", Gap: 4 * time.Second}
	assert.Equal(t, []cloudsim.GroupRace{want}, f.GroupRaces())
}

func TestOverlappingCreatesRaceThoughTheQueueSpacesThem(t *testing.T) {
	f := startSerial(t, cloudsim.Guesses{})
	group := f.addGroup()
	f.submit(inGroup("a", group))
	f.clock.Step(10 * time.Second)
	f.submit(inGroup("b", group))
	f.clock.Step(2*createTime - 10*time.Second)
	f.submit(inGroup("c", group))
	want := cloudsim.GroupRace{GroupUUID: group, Earlier: "a", Later: "b", Gap: 10 * time.Second, Overlapped: true}
	assert.Equal(t, []cloudsim.GroupRace{want}, f.GroupRaces())
}

func TestWhatARaceDoesIsAGuess(t *testing.T) {
	for outcome, want := range map[cloudsim.RaceOutcome][]string{
		cloudsim.RaceSucceeds:    {"running", "running"},
		cloudsim.RaceRefused:     {"running"},
		cloudsim.RaceEndsInError: {"running", "error"},
	} {
		f := start(t, cloudsim.Options{Guesses: cloudsim.Guesses{GroupRace: outcome}})
		group := f.addGroup()
		f.create(inGroup("a", group))
		answer := f.send("POST servers", serverRequest(inGroup("b", group)))
		assert.Equal(t, outcome == cloudsim.RaceRefused, answer.status == 400)
		var statuses []string
		for _, server := range f.Servers() {
			statuses = append(statuses, server.Status)
		}
		assert.Equal(t, want, statuses)
		assert.Len(t, f.GroupRaces(), 1)
	}
}
