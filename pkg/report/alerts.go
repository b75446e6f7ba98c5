package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	labelledAlerts = `ALERTS{alertstate="firing", service="machine-api-provider-cloudscale"}`
	// namedAlerts finds those from before the alerts had that label.
	namedAlerts = `ALERTS{alertstate="firing", alertname=~"Cloudscale.+|MachineWithOldDeletionTimestamp|` +
		`ClusterAutoscalerExcessiveSilentNodeCleanup"}`
	perAlert = `max by ($C, alertname, severity) `

	// byChance is the probability below which alerts and events are taken to go together.
	byChance = 0.05
)

var (
	// alertSeen also catches an alert that was over between two points of the resolution.
	alertSeen = &signal{
		query: perAlert + "(last_over_time(" + labelledAlerts + "[$STEP])" +
			" or last_over_time(" + namedAlerts + "[$STEP]))",
	}
	alertShare  = &signal{query: meanOf(perAlert + "(" + labelledAlerts + " or " + namedAlerts + ")")}
	alertFiring = &signal{query: perAlert + "(" + labelledAlerts + " or " + namedAlerts + ")", endOnly: true}
)

// Alert is the history of one alert in all clusters.
type Alert struct {
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	// Clusters are where it fired. A central store's own alert names none.
	Clusters []string `json:"clusters"`
	// Firing is set if it fired anywhere at the end of the range.
	Firing bool `json:"firing"`
	// Episodes counts runs of steps in which it fired. Hours adds up the clusters.
	Episodes int    `json:"episodes"`
	Hours    Figure `json:"hours"`
	// BeganWith has the events that came with its episodes more often than chance explains.
	BeganWith []Coincidence `json:"beganWith,omitempty"`
}

// Coincidence counts the episodes of an alert that began in the step of an event, or in the step after.
type Coincidence struct {
	Event    string `json:"event"`
	Episodes int    `json:"episodes"`
}

// events are what an alert may go together with.
var events = []struct {
	name   string
	signal *signal
	where  where
}{
	{"cloud errors", cloudErrors, nil},
	{"a new provider version", upgrades, nil},
	{"a rollout", removals, where{"reason": "rollout"}},
	{"a new MachineSet", setEvents, where{"event": "created"}},
	{"remediations", remediations, nil},
	{"scale-ups", scaleEvents, up},
	{"failed scale-ups", scaleFailures, up},
}

func severityOf(label string) Severity {
	switch label {
	case "critical":
		return Critical
	case "info", "none":
		return Info
	default:
		return Warning
	}
}

// starts returns the first step of each episode. A gap in the cluster's data does not end one.
func (h *history) starts(alert where) []int {
	var starts []int
	watched, firing := h.watched[providerTarget], false
	for step, seen := range h.sum(alertSeen, alert) {
		if seen > 0 && !firing {
			starts = append(starts, step)
		}
		firing = seen > 0 || firing && watched != nil && !watched[step+1] && h.alertsWatched()
	}
	return starts
}

// alertsWatched reports whether the lack of alerts means that none fired: the shipped rules were evaluated.
func (h *history) alertsWatched() bool { return h.watched[usageTarget] != nil }

func (h *history) alertEpisodes() Figure {
	episodes := noData
	if h.alertsWatched() {
		episodes = 0
	}
	for _, alert := range h.groups(alertSeen, nil, "alertname", "severity") {
		episodes = episodes.plus(Figure(len(h.starts(alert))))
	}
	return episodes
}

func (h *history) firingAlerts() []Finding {
	var findings []Finding
	for _, alert := range h.groups(alertFiring, nil, "alertname", "severity") {
		starts := h.starts(alert)
		if len(starts) == 0 {
			starts = []int{h.grid.steps - 1} // The step is shorter than the interval of the rules.
		}
		since := "about " + stamp(h.grid.at(starts[len(starts)-1]))
		if starts[len(starts)-1] == 0 {
			since = "the start of the range"
		}
		findings = append(findings, Finding{
			Kind: "alert_firing", Severity: severityOf(alert["severity"]), Clusters: []string{},
			Title: alert["alertname"] + " is firing", Evidence: fmt.Sprintf("It has fired since %s.", since),
			Advice:    "Follow its runbook.",
			Query:     selector("ALERTS", h.matcher, equals("alertname", alert["alertname"])),
			QueryTime: h.grid.end,
		})
	}
	return findings
}

// alertTally adds up one alert over the clusters.
type alertTally struct {
	Alert
	// met counts by event the episodes that began with it, and expected those that would by chance.
	met      map[string]int
	expected map[string]float64
}

func (t *alertTally) add(h *history, alert where) {
	starts := h.starts(alert)
	if !h.central {
		t.Clusters = append(t.Clusters, h.name)
	}
	t.Episodes += len(starts)
	t.Hours += h.sum(alertShare, alert).total().or(0) * h.grid.hours()
	t.Firing = t.Firing || h.sum(alertFiring, alert).last() > 0
	for _, event := range events {
		happened := h.sum(event.signal, event.where)
		near := make(series, len(happened))
		for step := range near {
			near[step] = happened[max(0, step-1) : step+1].total()
		}
		chance := float64(near.count(positive)) / float64(max(1, near.count(Figure.Known)))
		t.expected[event.name] += chance * float64(len(starts))
		for _, step := range starts {
			// An alert that fires in the first step may have begun long before.
			if step > 0 && near[step] > 0 {
				t.met[event.name]++
			}
		}
	}
}

func (t *alertTally) result() Alert {
	for _, event := range events {
		met, chance := t.met[event.name], t.expected[event.name]/float64(t.Episodes)
		if 2*met >= t.Episodes && atLeast(met, t.Episodes, chance) < byChance {
			t.BeganWith = append(t.BeganWith, Coincidence{event.name, met})
		}
	}
	return t.Alert
}

// atLeast is the probability of k or more hits in n tries that each hit with probability p.
func atLeast(k, n int, p float64) float64 {
	if p >= 1 {
		return 1
	}
	logFactorial := func(i int) float64 {
		log, _ := math.Lgamma(float64(i + 1))
		return log
	}
	sum := 0.0
	for hits := k; hits <= n; hits++ {
		ways := logFactorial(n) - logFactorial(hits) - logFactorial(n-hits)
		sum += math.Exp(ways + float64(hits)*math.Log(p) + float64(n-hits)*math.Log1p(-p))
	}
	return sum
}

func alertHistory(histories []*history) []Alert {
	tallies := map[string]*alertTally{}
	for _, h := range histories {
		for _, alert := range h.groups(alertSeen, nil, "alertname", "severity") {
			key := alert["alertname"] + " " + alert["severity"]
			if tallies[key] == nil {
				none := Alert{Name: alert["alertname"], Severity: severityOf(alert["severity"]), Clusters: []string{}}
				tallies[key] = &alertTally{Alert: none, met: map[string]int{}, expected: map[string]float64{}}
			}
			tallies[key].add(h, alert)
		}
	}
	var alerts []Alert
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		slices.Sort(tallies[key].Clusters)
		alerts = append(alerts, tallies[key].result())
	}
	over := map[bool]int{false: 1}
	slices.SortStableFunc(alerts, func(a, b Alert) int {
		return cmp.Or(over[a.Firing]-over[b.Firing], a.Severity.rank()-b.Severity.rank(), b.Episodes-a.Episodes)
	})
	return alerts
}

func (a Alert) duration() time.Duration { return time.Duration(float64(a.Hours) * float64(time.Hour)) }
