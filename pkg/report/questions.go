package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// question puts figures into words. The text and the page share these.
type question struct {
	text string
	// figure is the one without which there is no answer.
	figure func(Answers) Figure
	answer func(Answers) (headline, detail string)
}

var nineQuestions = []question{
	{"How many remediations?", func(a Answers) Figure { return a.Remediations }, func(a Answers) (string, string) {
		return a.Remediations.String(), ""
	}},
	{"Is remediation short-circuited?", func(a Answers) Figure { return a.ShortCircuited.or(a.ShortCircuitedHours) }, func(a Answers) (string, string) {
		return yesIf(a.ShortCircuited, "health check"), ifPositive(a.ShortCircuitedHours, a.ShortCircuitedHours.of("hour")+" of it in the range")
	}},
	{"How many Nodes do health checks cover?", func(a Answers) Figure { return a.NodesCovered }, func(a Answers) (string, string) {
		return a.NodesCovered.String(), ifPositive(a.HealthChecks, "by "+a.HealthChecks.of("health check"))
	}},
	{"How many failed nodes were silently cleaned up?", func(a Answers) Figure { return a.SilentCleanups.or(a.AutoscalerCleanups) }, func(a Answers) (string, string) {
		return a.SilentCleanups.String(), ifPositive(a.AutoscalerCleanups, "the autoscaler counts "+a.AutoscalerCleanups.String())
	}},
	{"How many scale events?", func(a Answers) Figure { return a.ServersMade.or(a.AutoscalerUps) }, func(a Answers) (string, string) {
		return upAndDown(a.ServersMade, a.ServersRemoved), ifPositive(a.AutoscalerUps+a.AutoscalerDowns, "autoscaler: "+upAndDown(a.AutoscalerUps, a.AutoscalerDowns))
	}},
	{"Why could the cluster not scale?", func(a Answers) Figure { return a.FailedTries }, func(a Answers) (string, string) {
		if a.FailedTries == 0 {
			return "no failure", ""
		}
		return a.FailedTries.of("failure"), largestFirst(a.FailedTriesByCause)
	}},
	{"Which share of Machines has an old deletion timestamp?", func(a Answers) Figure { return a.OldDeletionShare }, func(a Answers) (string, string) {
		return (100 * a.OldDeletionShare).in("%"), ifPositive(a.OldDeletions, a.OldDeletions.String()+" of "+a.Machines.String())
	}},
	{"How are MachineSets used?", func(a Answers) Figure { return a.MachineSets }, func(a Answers) (string, string) {
		outside := ifPositive(a.MachinesOutsideSets, "; "+a.MachinesOutsideSets.String()+" outside any set")
		return a.MachineSets.of("set") + ", " + a.Machines.of("Machine"), largestFirst(a.MachinesByFlavor) + outside
	}},
	{"Is an autoscaler deployed but unused?", func(a Answers) Figure { return a.UnusedAutoscalers }, func(a Answers) (string, string) {
		if a.Autoscalers == 0 {
			return "no", "none deployed"
		}
		return yesIf(a.UnusedAutoscalers, ""), ifPositive(a.Autoscalers-1, a.UnusedAutoscalers.String()+" of "+a.Autoscalers.String())
	}},
}

func (r *Report) questions() []question {
	return append(slices.Clone(nineQuestions), question{
		"What did scaling down save?", func(a Answers) Figure { return a.VCPUHoursSaved }, func(a Answers) (string, string) {
			return a.VCPUHoursSaved.of("vCPU-hour"), ifPositive(a.MoneySaved, r.Prices.amount(a.MoneySaved))
		},
	})
}

// reply is an answer in words.
type reply struct {
	Subject, Headline, Detail string
	NoData                    bool
}

// replies answers for the fleet, if there is one, and then for each cluster.
func (r *Report) replies(q question) []reply {
	put := func(subject string, a Answers) reply {
		if !q.figure(a).Known() {
			return reply{Subject: subject, Headline: noDataText, NoData: true}
		}
		headline, detail := q.answer(a)
		return reply{Subject: subject, Headline: headline, Detail: detail, NoData: headline == noDataText}
	}
	var replies []reply
	if len(r.Clusters) > 1 {
		fleet := put("Fleet", r.Fleet)
		fleet.Detail = strings.Trim(fleet.Detail+"; "+r.partial(q.figure), "; ")
		replies = append(replies, fleet)
	}
	for _, cluster := range r.Clusters {
		replies = append(replies, put(cluster.Name, cluster.Answers))
	}
	return replies
}

// partial says so if a figure of the fleet lacks some clusters.
func (r *Report) partial(figure func(Answers) Figure) string {
	known := 0
	for _, cluster := range r.Clusters {
		if figure(cluster.Answers).Known() {
			known++
		}
	}
	if known == 0 || known == len(r.Clusters) {
		return ""
	}
	return fmt.Sprintf("data from %d of %d clusters", known, len(r.Clusters))
}

func yesIf(count Figure, noun string) string {
	switch {
	case !count.Known():
		return noDataText
	case count == 0:
		return "no"
	case noun == "":
		return "yes"
	default:
		return "yes, " + count.of(noun)
	}
}

func ifPositive(f Figure, text string) string {
	if f > 0 {
		return text
	}
	return ""
}

func upAndDown(ups, downs Figure) string {
	if !ups.Known() {
		return noDataText
	}
	return fmt.Sprintf("%s up, %s down", ups, downs)
}

func largestFirst(counts map[string]Figure) string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for i, key := range keys {
		keys[i] = counts[key].String() + " × " + key
	}
	return strings.Join(keys, ", ")
}

func (r *Report) period() string {
	return fmt.Sprintf("%s to %s UTC, %s", stamp(r.From), stamp(r.To), spoken(r.To.Sub(r.From)))
}
