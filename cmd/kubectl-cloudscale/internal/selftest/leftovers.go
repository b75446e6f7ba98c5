package selftest

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// A run shows that it is alive by changing a tag of its network, which it creates first and removes last.
// Others look only for a change, so the clocks of two computers need not agree.
const (
	heartbeatTag      = RunTag + "_heartbeat"
	heartbeatInterval = 10 * time.Second
	// deadAfter is how long a run's heartbeat must stand still before what it created counts as left over.
	deadAfter = 2 * time.Minute
)

func namePrefix(run string) string { return "selftest-" + run + "-" }

// ofSelfTest needs both the tag and the name, as tags get copied. A server that a cluster has adopted is not.
func ofSelfTest(item *cloud.Tagged) bool {
	run := item.Tags[RunTag]
	return run != "" && strings.HasPrefix(item.Name, namePrefix(run)) && item.Tags[machines.ClusterTag] == ""
}

// startHeartbeat beats beside the run, so that a slow call does not make it look dead.
func (t *SelfTest) startHeartbeat(ctx context.Context, networkUUID string) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ticker := t.options.Clock.NewTicker(heartbeatInterval)
	var beating sync.WaitGroup
	beating.Go(func() {
		defer ticker.Stop()
		for beat := 1; ; beat++ {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C():
			}
			// A missed beat is made up for by the next.
			_ = t.project.SetNetworkTags(ctx, networkUUID,
				cloud.Tags{RunTag: t.Plan.Run, heartbeatTag: strconv.Itoa(beat)})
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

// findLeftovers adds to the plan what dead runs left. It fails if a run is alive: two would spoil each
// other's measurements.
func (t *SelfTest) findLeftovers(ctx context.Context) error {
	err := t.survey(ctx, func(_ Kind, item *cloud.Tagged) error {
		// The network is listed last, so its heartbeat is the one that stays.
		t.earlierRuns[item.Tags[RunTag]] = item.Tags[heartbeatTag]
		return nil
	})
	for began := t.now(); err == nil && len(t.existing) > 0 && t.now().Sub(began) < deadAfter; {
		t.options.Progress.Step("Watching for %s whether an earlier self-test is still running", short(deadAfter))
		if err = t.sleep(ctx, longestPause); err == nil {
			err = t.survey(ctx, t.requireDead)
		}
	}
	t.Plan.Leftovers = t.tracked()
	return err
}

// survey tracks afresh what self-tests have in the project, unless visit objects.
func (t *SelfTest) survey(ctx context.Context, visit func(Kind, *cloud.Tagged) error) error {
	clear(t.existing)
	for _, kind := range removalOrder {
		listed, err := t.list(ctx, kind)
		if err != nil {
			return err
		}
		for _, item := range listed {
			if err := visit(kind, item); err != nil {
				return err
			}
			t.track(kind, item)
		}
	}
	return nil
}

func (t *SelfTest) requireDead(kind Kind, item *cloud.Tagged) error {
	beat, known := t.earlierRuns[item.Tags[RunTag]]
	if !known || kind == network && beat != item.Tags[heartbeatTag] {
		return anotherRun(item)
	}
	return nil
}

func anotherRun(item *cloud.Tagged) error {
	return fmt.Errorf("another self-test, run %s, is under way in this project; try again once it has ended",
		item.Tags[RunTag])
}
