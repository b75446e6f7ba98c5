package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Tones besides the severities.
const (
	toneOK      = "ok"
	toneUnknown = "unknown"
)

// verdict is the report in one line.
type verdict struct{ Tone, Headline, Detail string }

func (r *Report) verdict() verdict {
	counts := map[Severity]Figure{}
	for _, finding := range r.Findings {
		counts[finding.Severity]++
	}
	tones := map[string]int{}
	for _, s := range r.standings() {
		tones[s.tone]++
	}
	v := verdict{Tone: toneOK, Headline: "No trouble found."}
	switch critical, warnings := counts[Critical].of("critical finding"), counts[Warning].of("warning"); {
	case counts[Critical] > 0:
		v.Tone, v.Headline = string(Critical), critical+ifPositive(counts[Warning], " and "+warnings)+"."
	case counts[Warning] > 0:
		v.Tone, v.Headline = string(Warning), warnings+"."
	case !slices.ContainsFunc(r.Clusters, func(c Cluster) bool { return c.Coverage > 0 }):
		return verdict{Tone: toneUnknown, Headline: "There is no data of the provider in this range."}
	case tones[toneUnknown] > 0 || len(r.Unread) > 0:
		v.Tone, v.Headline = toneUnknown, "No trouble found in the data that there is."
	}
	if troubled := tones[string(Critical)] + tones[string(Warning)]; troubled > 0 && len(r.Clusters) > 1 {
		v.Detail = fmt.Sprintf("Clusters with trouble of their own: %d of %d. ", troubled, len(r.Clusters))
	}
	if tones[toneUnknown] > 0 {
		v.Detail += "There is too little data to judge " + Figure(tones[toneUnknown]).of("cluster") + "."
	}
	v.Detail = strings.TrimSpace(v.Detail)
	return v
}

// standing is how a cluster fares, leaving out the trouble that it shares with others.
type standing struct {
	Cluster
	tone, text string
	// rank and findings sort the worst first.
	rank, findings int
}

func (r *Report) standings() []standing {
	var standings []standing
	for _, c := range r.Clusters {
		own := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
			return f.Severity == Info || !slices.Equal(f.Clusters, []string{c.Name})
		})
		s := standing{Cluster: c, tone: toneOK, text: "none", rank: Info.rank() + 1, findings: len(own)}
		switch {
		case len(own) > 0:
			worst := own[0].Severity
			s.tone, s.text, s.rank = string(worst), fmt.Sprintf("%s (%d)", worst, len(own)), worst.rank()
		case c.Coverage == 0:
			s.tone, s.text, s.rank = toneUnknown, noDataText, Info.rank()
		case c.UsageOnly:
			s.tone, s.text, s.rank = toneUnknown, "usage only", Info.rank()
		}
		standings = append(standings, s)
	}
	slices.SortStableFunc(standings, func(a, b standing) int { return cmp.Or(a.rank-b.rank, b.findings-a.findings) })
	return standings
}

// topic is the findings that share a heading and advice, so that a fleet's trouble takes one entry for each cause.
type topic struct {
	Severity      Severity
	Title, Advice string
	Findings      []Finding
}

// topicTitles head several findings whose own titles differ.
var topicTitles = map[string]string{
	outageKind:                    "Likely cloud outages",
	"shared_remediations":         "Several clusters remediated many Nodes at once",
	"short_circuit":               "Health checks have stopped remediating",
	"health_check_covers_nothing": "Health checks cover nothing",
	"set_fails_silently":          "MachineSets keep failing silently",
	"set_cannot_create":           "MachineSets keep failing to make servers",
	"set_never_ready":             "MachineSets make Nodes that are never Ready",
	"remediation_fails":           "Remediation does not help",
	"limit_blocks_scaling":        "The autoscaler's limits block scaling",
	"savings":                     "Scaling down saved capacity",
}

// topics returns the trouble, and the findings that are none.
func (r *Report) topics() (trouble, notes []topic) {
	var topics []topic
	index := map[[3]string]int{}
	for _, f := range r.Findings {
		key := [3]string{string(f.Severity), cmp.Or(topicTitles[f.Kind], f.Title), f.Advice}
		if _, known := index[key]; !known {
			index[key] = len(topics)
			topics = append(topics, topic{Severity: f.Severity, Title: f.Title, Advice: f.Advice})
		}
		t := &topics[index[key]]
		if t.Findings = append(t.Findings, f); f.Title != t.Title {
			t.Title = key[1]
		}
	}
	for _, t := range topics {
		if t.Severity == Info {
			notes = append(notes, t)
		} else {
			trouble = append(trouble, t)
		}
	}
	return trouble, notes
}

// item is one finding of a topic in words.
type item struct{ Subject, Text string }

// items name their clusters only in a report on several.
func (r *Report) items(t topic) []item {
	var items []item
	for _, f := range t.Findings {
		i := item{Text: f.Evidence}
		if f.Title != t.Title {
			i.Text = f.Title + ". " + f.Evidence
		}
		// The evidence of an incident names its clusters itself.
		if len(r.Clusters) > 1 && len(f.Clusters) == 1 {
			i.Subject = f.Clusters[0]
		}
		items = append(items, i)
	}
	return items
}

// remainder counts the items that are folded away, and names their clusters.
func remainder(folded []item) string {
	var subjects []string
	for _, i := range folded {
		if i.Subject != "" && !slices.Contains(subjects, i.Subject) {
			subjects = append(subjects, i.Subject)
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%d more: %s", len(folded), some(subjects, 2*mostShown)), ": ")
}

// fold splits off what is beyond the first few. It never folds away just one.
func fold[T any](all []T, most int) (shown, folded []T) {
	if len(all) <= most+1 {
		return all, nil
	}
	return all[:most], all[most:]
}
