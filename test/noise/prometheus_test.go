package noise

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// mostSteps keeps a range query within Prometheus' limit of 11,000 points.
const mostSteps = 10500

// serve runs Prometheus or Alertmanager on loopback until the test ends, and returns its URL.
func serve(t *testing.T, tool, config, dataFlag string, flags ...string) string {
	host, err := cluster.StartEmpty()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, host.Stop()) })
	program, err := cluster.Tool(tool)
	require.NoError(t, err)
	address, err := host.FreeAddress()
	require.NoError(t, err)
	file := filepath.Join(host.Dir, "config.yaml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	process, err := host.StartProcess(program, append(flags,
		"--config.file="+file, "--web.listen-address="+address, dataFlag+"="+filepath.Join(host.Dir, "data")), nil)
	require.NoError(t, err)
	require.NoError(t, process.WaitServing(t.Context(), "http://"+address+"/-/ready"))
	return "http://" + address
}

func post(t *testing.T, address, contentType string, body []byte) []byte {
	response, err := http.Post(address, contentType, bytes.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Less(t, response.StatusCode, 300, "%s: %s", address, answer)
	return answer
}

func inTheStore(area string) bool { return area == "central" }

func inACluster(area string) bool { return !inTheStore(area) }

func everywhere(string) bool { return true }

// shippedAlerts returns the alerts of some areas, in an order in which those that read ALERTS come last.
func shippedAlerts(t *testing.T, wanted func(area string) bool) []monitoring.Rule {
	groups, err := monitoring.Groups()
	require.NoError(t, err)
	var first, last []monitoring.Rule
	for _, group := range groups {
		for _, rule := range group.Rules {
			switch {
			case rule.Alert == "", !wanted(group.Area):
			case strings.Contains(rule.Expr, "ALERTS"):
				last = append(last, rule)
			default:
				first = append(first, rule)
			}
		}
	}
	return append(first, last...)
}

// alert is one alert over time. Each list holds steps in ascending order.
type alert struct {
	labels          labels
	pending, firing []int
}

type store struct {
	t   *testing.T
	url string
}

// evaluate returns the alerts that the rules raise over the recording.
func evaluate(t *testing.T, scrapes *recording, rules []monitoring.Rule) (alerts []alert) {
	// One long block lets samples of any age be added.
	s := store{t, serve(t, "prometheus", "{}", "--storage.tsdb.path", "--web.enable-remote-write-receiver",
		"--storage.tsdb.min-block-duration=1000h", "--storage.tsdb.max-block-duration=1000h")}
	for _, one := range scrapes.all {
		s.write(one)
	}
	for i, rule := range rules {
		for _, later := range rules[i:] {
			require.NotRegexp(t, `[|"]`+later.Alert+`[|"]`, rule.Expr, "%s reads an alert too early", rule.Alert)
		}
		for _, active := range s.query(rule, scrapes.last) {
			raised := applyTimers(active, stepsIn(t, rule.For), stepsIn(t, rule.KeepFiringFor), scrapes.last)
			s.writeState(raised.labels, "pending", raised.pending)
			s.writeState(raised.labels, "firing", raised.firing)
			alerts = append(alerts, raised)
		}
	}
	return alerts
}

func stepsIn(t *testing.T, duration string) int {
	parsed, err := model.ParseDuration(cmp.Or(duration, "0"))
	require.NoError(t, err)
	return int(time.Duration(parsed) / step)
}

func (s store) write(one *series) {
	post(s.t, s.url+"/api/v1/write", "application/x-protobuf", one.writeRequest())
}

func (s store) writeState(of labels, state string, steps []int) {
	one := &series{labels: labels{"__name__": "ALERTS", "alertstate": state}}
	maps.Copy(one.labels, of)
	for _, at := range steps {
		one.samples = append(one.samples, sample{at, 1})
	}
	if len(steps) > 0 {
		s.write(one)
	}
}

// activity is the steps at which an alert's expression has a result.
type activity struct {
	labels labels
	steps  map[int]bool
}

func (s store) query(rule monitoring.Rule, last int) []activity {
	found := map[string]activity{}
	for from := 1; from <= last; from += mostSteps {
		form := url.Values{
			"query": {rule.Expr}, "step": {step.String()},
			"start": {fmt.Sprint(timeOf(from).Unix())}, "end": {fmt.Sprint(timeOf(min(from+mostSteps-1, last)).Unix())},
		}
		var answer struct{ Data struct{ Result model.Matrix } }
		body := post(s.t, s.url+"/api/v1/query_range", "application/x-www-form-urlencoded", []byte(form.Encode()))
		require.NoError(s.t, json.Unmarshal(body, &answer))
		for _, result := range answer.Data.Result {
			of := alertLabels(rule, result.Metric)
			if _, known := found[of.String()]; !known {
				found[of.String()] = activity{of, map[int]bool{}}
			}
			steps := found[of.String()].steps
			for _, point := range result.Values {
				at := int(point.Timestamp.Time().Sub(epoch) / step)
				require.False(s.t, steps[at], "two results are the same alert, which fails the rule: %s", of)
				steps[at] = true
			}
		}
	}
	return slices.Collect(maps.Values(found))
}

func alertLabels(rule monitoring.Rule, result model.Metric) labels {
	of := labels{"alertname": rule.Alert}
	for name, value := range result {
		of[string(name)] = string(value)
	}
	delete(of, "__name__")
	maps.Copy(of, rule.Labels)
	return of
}

// applyTimers does what Prometheus' rule manager does with "for" and "keep_firing_for", both given in steps.
func applyTimers(active activity, hold, keep, last int) alert {
	raised, activeFor, inactiveFor, firing := alert{labels: active.labels}, 0, 0, false
	for at := 1; at <= last; at++ {
		if active.steps[at] {
			activeFor, inactiveFor = activeFor+1, 0
			firing = firing || activeFor > hold
		} else {
			activeFor, inactiveFor = 0, inactiveFor+1
			firing = firing && inactiveFor <= keep
		}
		if firing {
			raised.firing = append(raised.firing, at)
		} else if active.steps[at] {
			raised.pending = append(raised.pending, at)
		}
	}
	return raised
}
