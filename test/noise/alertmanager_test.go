package noise

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const ourReceiver = "machine-api"

// alertmanager is a real one with the shipped file.
type alertmanager struct {
	t         *testing.T
	url       string
	groupWait int
	trials    int
}

func startAlertmanager(t *testing.T) *alertmanager {
	shipped, err := os.ReadFile("../../config/monitoring/alertmanager.yaml")
	require.NoError(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	config := regexp.MustCompile(`https?://\S+`).ReplaceAllLiteralString(string(shipped), receiver.URL)
	return &alertmanager{
		t: t, url: serve(t, "alertmanager", config, "--storage.path", "--cluster.listen-address="),
		groupWait: stepsIn(t, regexp.MustCompile(`group_wait: (\w+)`).FindStringSubmatch(config)[1]),
	}
}

// verdict is what Alertmanager does with one alert.
type verdict struct {
	receiver  string
	group     labels
	inhibited bool
}

// judge returns the verdict on each of these alerts while they fire together. Every inhibition compares namespaces,
// so a suffix there keeps one trial from the next.
func (a *alertmanager) judge(firing []labels) []verdict {
	a.trials++
	trial := fmt.Sprint("/", a.trials)
	type posted struct {
		Labels labels `json:"labels"`
	}
	// Inhibition learns of alerts in order, so it has seen them all once it silences this last pair.
	marker := func(name string) labels {
		return labels{"alertname": name, "namespace": "marker", "service": "machine-api-provider-cloudscale"}
	}
	all := append(slices.Clone(firing), marker("CloudscaleSweepStale"), marker("CloudscaleAPIFailing"))
	var batch []posted
	for i, one := range all {
		one = maps.Clone(one)
		one["namespace"], one["trial"], one["index"] = one["namespace"]+trial, trial, fmt.Sprint(i)
		batch = append(batch, posted{one})
	}
	body, err := json.Marshal(batch)
	require.NoError(a.t, err)
	post(a.t, a.url+"/api/v2/alerts", "application/json", body)

	var found map[string]verdict
	settled := func(ctx context.Context) (done bool, err error) {
		found, err = a.verdicts(ctx, trial)
		return len(found) == len(all) && found[fmt.Sprint(len(firing))].inhibited, err
	}
	require.NoError(a.t, wait.PollUntilContextTimeout(a.t.Context(), 10*time.Millisecond, time.Minute, true, settled))
	// The answer that first shows the marker may have judged others earlier.
	found, err = a.verdicts(a.t.Context(), trial)
	require.NoError(a.t, err)
	verdicts := make([]verdict, len(firing))
	for i := range firing {
		verdicts[i] = found[fmt.Sprint(i)]
	}
	return verdicts
}

func (a *alertmanager) verdicts(ctx context.Context, trial string) (map[string]verdict, error) {
	body, err := cluster.Get(ctx, a.url+"/api/v2/alerts/groups?filter=trial%3D%22"+trial+"%22")
	if err != nil {
		return nil, err
	}
	var groups []struct {
		Labels   labels
		Receiver struct{ Name string }
		Alerts   []struct {
			Labels labels
			Status struct{ InhibitedBy []string }
		}
	}
	err = json.Unmarshal([]byte(body), &groups)
	found := map[string]verdict{}
	for _, group := range groups {
		group.Labels["namespace"] = strings.TrimSuffix(group.Labels["namespace"], trial)
		for _, one := range group.Alerts {
			found[one.Labels["index"]] = verdict{group.Receiver.Name, group.Labels, len(one.Status.InhibitedBy) > 0}
		}
	}
	return found, err
}

// notification tells a person of alerts that they had not heard of.
type notification struct {
	at     int
	alerts []labels
}

// alertGroup is a group of Alertmanager's, since its first alert.
type alertGroup struct {
	since int
	heard map[string]bool
}

// notifications leaves out reminders and resolutions. Alertmanager looks at a group once in its group_interval; this
// looks at every step, and so finds whatever it could send.
func (a *alertmanager) notifications(alerts []alert, last int) (sent []notification) {
	firingAt := make([][]labels, last+1)
	for _, one := range alerts {
		for _, at := range one.firing {
			firingAt[at] = append(firingAt[at], one.labels)
		}
	}
	judged, groups := map[string][]verdict{fmt.Sprint([]labels{}): nil}, map[string]alertGroup{}
	for at, firing := range firingAt {
		key := fmt.Sprint(firing)
		if _, known := judged[key]; !known {
			judged[key] = a.judge(firing)
		}
		var news map[string][]labels
		groups, news = a.flush(at, groups, firing, judged[key])
		for _, unheard := range news {
			sent = append(sent, notification{at, unheard})
		}
	}
	return sent
}

func (a *alertmanager) flush(
	at int, before map[string]alertGroup, firing []labels, verdicts []verdict,
) (groups map[string]alertGroup, news map[string][]labels) {
	groups, news = map[string]alertGroup{}, map[string][]labels{}
	for i, v := range verdicts {
		require.Equal(a.t, ourReceiver, v.receiver, firing[i])
		key := v.group.String()
		if _, begun := groups[key]; !begun {
			groups[key] = alertGroup{since: at, heard: map[string]bool{}}
			if earlier, existed := before[key]; existed {
				groups[key] = alertGroup{since: earlier.since, heard: map[string]bool{}}
			}
		}
		heard := before[key].heard[firing[i].String()]
		if !heard && !v.inhibited && at-groups[key].since >= a.groupWait {
			heard, news[key] = true, append(news[key], firing[i])
		}
		groups[key].heard[firing[i].String()] = heard
	}
	return groups, news
}
