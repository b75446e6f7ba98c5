package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// mostShown is how many of a kind are named before the rest is only counted, or folded away.
const mostShown = 4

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
		autoscaler := "autoscaler: " + upAndDown(a.AutoscalerUps, a.AutoscalerDowns)
		if !a.ServersMade.Known() {
			return autoscaler, ""
		}
		return upAndDown(a.ServersMade, a.ServersRemoved), ifPositive(a.AutoscalerUps+a.AutoscalerDowns, autoscaler)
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

var furtherQuestions = []question{
	{"Did remediation work?", func(a Answers) Figure { return sumOf(a.RemediationsByResult) }, remediationSuccess},
	{"Did new Machines become Ready?", Answers.decided, provisioningSuccess},
	{"How long did they take?", Answers.decided, provisioningTime},
	{"Why were Machines removed?", func(a Answers) Figure { return sumOf(a.RemovalsByReason) }, removalReasons},
	{"How many MachineSets came and went?", func(a Answers) Figure { return a.MachineSetsCreated }, setChanges},
	{"How often did alerts fire?", func(a Answers) Figure { return a.AlertEpisodes }, alertCount},
	{"What did scaling down save?", func(a Answers) Figure { return a.VCPUHoursSaved }, savedCapacity},
}

var costQuestion = question{"What did the Machines cost?", func(a Answers) Figure { return sumOf(a.Spent) }, spending}

func remediationSuccess(a Answers) (headline, detail string) {
	all := sumOf(a.RemediationsByResult)
	if all == 0 {
		return "none has ended", ""
	}
	return fmt.Sprintf("%s of %s recovered", a.RemediationsByResult["recovered"], all), ""
}

func provisioningSuccess(a Answers) (headline, detail string) {
	if a.decided() == 0 {
		return "none was made", ""
	}
	others := maps.Clone(a.MachinesByOutcome)
	delete(others, "ready")
	return fmt.Sprintf("%s of %s", a.MachinesByOutcome["ready"], a.decided()), largestFirst(inWords(others))
}

func provisioningTime(a Answers) (headline, detail string) {
	if !a.MedianSecondsToReady.Known() {
		return "none became Ready", ""
	}
	return "half within " + minutes(a.MedianSecondsToReady), "nine in ten within " + minutes(a.P90SecondsToReady)
}

func removalReasons(a Answers) (headline, detail string) {
	return sumOf(a.RemovalsByReason).in(" removed"), largestFirst(inWords(a.RemovalsByReason))
}

func setChanges(a Answers) (headline, detail string) {
	return fmt.Sprintf("%s created, %s deleted", a.MachineSetsCreated, a.MachineSetsDeleted), ""
}

func alertCount(a Answers) (headline, detail string) { return a.AlertEpisodes.of("time"), "" }

func savedCapacity(a Answers) (headline, detail string) {
	return a.VCPUHoursSaved.of("vCPU-hour"), ifPositive(sumOf(a.Saved), amounts(a.Saved))
}

func spending(a Answers) (headline, detail string) {
	return amounts(a.Spent), ifPositive(sumOf(a.Wasted), amounts(a.Wasted)+" went on orphans and failed Machines")
}

// questions leaves out money where there are no prices.
func (r *Report) questions() []question {
	questions := slices.Concat(nineQuestions, furtherQuestions)
	if r.Fleet.Spent != nil {
		questions = append(questions, costQuestion)
	}
	return questions
}

// reply is an answer in words.
type reply struct {
	Subject, Headline, Detail string
	NoData                    bool
	// Partial says how many clusters have data, if only some do.
	Partial string
}

func (q question) put(subject string, a Answers) reply {
	if !q.figure(a).Known() {
		return reply{Subject: subject, Headline: noDataText, NoData: true}
	}
	headline, detail := q.answer(a)
	return reply{Subject: subject, Headline: headline, Detail: detail, NoData: headline == noDataText}
}

// overall answers for all clusters together, under the question's text.
func (r *Report) overall(q question) reply {
	overall := q.put(q.text, r.Fleet)
	overall.Partial = r.partial(q.figure)
	return overall
}

// byCluster answers for each cluster, if there are several, the largest figure first.
func (r *Report) byCluster(q question) []reply {
	if len(r.Clusters) < 2 {
		return nil
	}
	var replies []reply
	for _, cluster := range slices.SortedStableFunc(slices.Values(r.Clusters), func(a, b Cluster) int {
		return cmp.Compare(q.figure(b.Answers), q.figure(a.Answers))
	}) {
		replies = append(replies, q.put(cluster.Name, cluster.Answers))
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
	return fmt.Sprintf("%d/%d", known, len(r.Clusters))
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

// some lists the first few, and counts the rest.
func some(items []string, most int) string {
	if len(items) <= most+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// words turns a label value such as never_joined into prose.
func words(value string) string { return strings.ReplaceAll(value, "_", " ") }

func inWords(counts map[string]Figure) map[string]Figure {
	worded := map[string]Figure{}
	for value, count := range counts {
		worded[words(value)] = count
	}
	return worded
}

func (r *Report) period() string {
	return fmt.Sprintf("%s to %s UTC, %s", stamp(r.From), stamp(r.To), spoken(r.To.Sub(r.From)))
}
