package monitoring

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/prometheus/common/model"
)

const timeToReady = "mapi_cloudscale_time_to_ready_seconds"

// snippets are what a rule may call within ${…}: formats for its thresholds, and the PromQL that rules share.
func (s *settings) snippets() template.FuncMap {
	return template.FuncMap{
		"seconds": seconds, "words": words, "percent": percent,
		"added": added, "growth": growth, "outcomes": outcomes, "haltedBy": haltedBy,
		"fired": s.fired, "unlessReported": s.unlessReported, "burning": s.burning,
		"readyInTime": s.readyInTime, "heldUp": s.heldUp,
		"cluster":  func() string { return s.ClusterLabel },
		"failures": func() string { return "refused|never_joined|never_ready" },
		"ofSet": func() string {
			return "{{ with $labels.machineset }}of MachineSet {{ . }}{{ else }}outside any MachineSet{{ end }}"
		},
	}
}

type timeUnit struct {
	name   string
	length time.Duration
}

// inLargest returns a duration in the first of the units that divides it, or else in seconds.
func inLargest(text string, units ...timeUnit) (int64, timeUnit, error) {
	parsed, err := model.ParseDuration(text)
	for _, unit := range units {
		if time.Duration(parsed)%unit.length == 0 {
			return int64(time.Duration(parsed) / unit.length), unit, err
		}
	}
	return int64(time.Duration(parsed) / time.Second), timeUnit{"second", time.Second}, err
}

// seconds writes an age as a product, such as 11 * 60, which people can read and the end-to-end tests can shorten.
func seconds(duration string) (string, error) {
	count, unit, err := inLargest(duration, timeUnit{"hour", time.Hour}, timeUnit{"minute", time.Minute})
	return fmt.Sprintf("%d * %.0f", count, unit.length.Seconds()), err
}

func words(duration string) (string, error) {
	count, unit, err := inLargest(duration,
		timeUnit{"day", 24 * time.Hour}, timeUnit{"hour", time.Hour}, timeUnit{"minute", time.Minute})
	if count == 1 {
		return "1 " + unit.name, err
	}
	return fmt.Sprintf("%d %ss", count, unit.name), err
}

func percent(share string) (string, error) {
	number, err := strconv.ParseFloat(share, 64)
	return fmt.Sprint(math.Round(number*1e6)/1e4, "%"), err
}

// added is how much a counter rose in each MachineSet.
func added(counter, window string) string {
	return fmt.Sprintf("round(sum by (namespace, machineset) (increase(%s[%s])))", counter, window)
}

// growth is increase() for a counter that does not start at zero, whose first step that would miss.
func growth(counter, window string) string {
	return fmt.Sprintf("((%s unless %[1]s offset %s) or increase(%[1]s[%[2]s]))", counter, window)
}

func outcomes(pattern, window string) string {
	return added(fmt.Sprintf("mapi_cloudscale_machine_outcomes_total{outcome=~%q}", pattern), window)
}

// haltedBy holds while a rollout stays halted that met the evidence, although the Machine that showed it is gone.
// Otherwise the halt would be notified as a second fault once its cause fell silent.
func haltedBy(evidence string) string {
	const halted = `max by (namespace, machineset) (max_over_time(mapi_cloudscale_rollout_state{state="Halted"}[5m]))`
	return fmt.Sprintf(
		"(\n  %s\n  and max_over_time((\n    %[1]s\n    and on (namespace, machineset) %s\n  )[12h:1m])\n)",
		halted, evidence)
}

// fired holds the alerts of a class that have fired within the window.
func (s *settings) fired(class, window string) string {
	return fmt.Sprintf(`last_over_time(ALERTS{alertstate="firing", alertname=~%q}[%s])`,
		s.inhibitions.pattern([]string{class}), window)
}

// unlessReported drops the sets whose trouble an alert has named. Inhibition cannot do that for an alert that looks
// further back than its cause keeps firing.
func (s *settings) unlessReported(window string) string {
	return fmt.Sprintf("unless on (namespace, machineset) %s\nunless on (namespace) %s",
		s.fired("setCause", window), s.fired("clusterCause", window))
}

// burning is the share of bad Machines, where that burns the error budget too fast. Both counts are for half an hour.
func (s *settings) burning(thresholds map[string]string, bad, all string) string {
	bad = fmt.Sprintf("sum by (namespace) (\n%s\n%s\nunless on (namespace, machineset) %s\n)",
		bad, s.unlessReported("30m"), s.fired("shortSet", "30m"))
	var windows []string
	for _, pace := range []string{"fast", "slow"} {
		windows = append(windows, fmt.Sprintf(
			"sum_over_time((%s)[%s:30m])\n/ sum_over_time((sum by (namespace) (%s))[%[2]s:30m])\n> %[4]s * (1 - %s)\n"+
				"and count_over_time((%[1]s > 0)[%s:30m]) >= %[6]s",
			bad, thresholds[pace+"Window"], all, thresholds[pace+"Burn"], thresholds["objective"],
			thresholds["occasions"]))
	}
	return strings.Join(windows, "\nor\n")
}

// readyInTime counts the Machines that met the objective for time. Prometheus 3 stores the bound 600 as 600.0.
func (s *settings) readyInTime() (string, error) {
	bound, _, err := inLargest(s.Alerts["CloudscaleProvisioningTimeBudgetBurn"].Thresholds["within"])
	return fmt.Sprintf(`%s_bucket{le=~"%d|%[2]d.0"}`, timeToReady, bound), err
}

// heldUp lists, in an alert's text, the MachineSets of its cluster that are blocked for these reasons.
func (s *settings) heldUp(reasons string) string {
	return fmt.Sprintf("{{ with printf `max by (machineset) (mapi_cloudscale_blocked{reason=~%q, %s=%%q})` "+
		`$labels.%[2]s | query }}Held up:{{ range sortByLabel "machineset" . }} `+
		`{{ or .Labels.machineset "(no MachineSet)" }}{{ end }}.{{ end }}`, reasons, s.ClusterLabel)
}
