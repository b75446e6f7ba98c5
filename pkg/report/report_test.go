package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var testEnd = time.Date(2026, time.October, 1, 0, 0, 0, 0, time.UTC)

func TestGridCoversTheRangeInEqualSteps(t *testing.T) {
	for length, step := range map[time.Duration]time.Duration{
		30 * 24 * time.Hour: time.Hour, 7 * 24 * time.Hour: 15 * time.Minute, 365 * 24 * time.Hour: 12 * time.Hour,
		90 * time.Second: 45 * time.Second, time.Second: time.Second,
	} {
		g, err := newGrid(testEnd.Add(-length), testEnd, 0)
		require.NoError(t, err)
		require.Equal(t, []any{step, testEnd.Add(-length)}, []any{g.step, g.at(0)})
	}
}

func TestFigureNeverPassesForZero(t *testing.T) {
	for want, f := range map[string]Figure{"no data": noData, "0": 0, "<0.1": 0.004, "4.5": 4.54, "19,456": 19456.2} {
		require.Equal(t, want, f.String())
	}
}

func testHistory(s *signal, values ...Figure) *history {
	return &history{
		grid:  grid{end: testEnd, step: time.Hour, steps: len(values)},
		lines: map[*signal][]line{s: {{series: values}}}, watched: map[string][]bool{},
	}
}

func TestOnlySpikesInSeveralClustersAtOnceAreAnIncident(t *testing.T) {
	remediating := func(values ...Figure) *history {
		h := testHistory(remediations, values...)
		h.watched[healthCheckTarget] = []bool{true}
		for _, value := range values {
			h.watched[healthCheckTarget] = append(h.watched[healthCheckTarget], value.Known())
		}
		return h
	}
	for name, c := range map[string]struct {
		other     *history
		incidents int
	}{
		"the same step":         {remediating(0, 0, 3, 0, 0, 0), 1},
		"the next step":         {remediating(0, 0, 0, 3, 0, 0), 1},
		"hours apart":           {remediating(0, 0, 0, 0, 0, 9), 0},
		"two Nodes":             {remediating(0, 0, 2, 0, 0, 0), 0},
		"always that many":      {remediating(3, 3, 4, 3, 3, 3), 0},
		"piled up during a gap": {remediating(0, noData, 9, 0, 0, 0), 0},
	} {
		both := []*history{remediating(0, 0, 3, 0, 0, 0), c.other}
		require.Len(t, sharedSpikes(both, c.other.grid, "cluster"), c.incidents, name)
	}
}

func TestAChartBreaksWhereDataIsLacking(t *testing.T) {
	c := grid{steps: 3}.levelChart("", "", series{10, noData, 5}, series{0, 0, 5})
	require.Equal(t, "M0 60V0H100V60zM200 60V30H300V60z", c.Area)
	require.Equal(t, "M0 60V0H100V60zM200 60V0H300V60z", c.Headroom)
	require.Equal(t, []stretch{{X: 100, Width: 100}}, c.Gaps)
}
