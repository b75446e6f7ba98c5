package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	pageTemplate = template.Must(template.New("page").Parse(pageSource))
)

// mostTimelines is how many clusters have their charts shown before the rest is folded away.
const mostTimelines = 7

type page struct {
	*Report
	Style                    template.CSS
	Scope, Period            string
	Step, Start, End         string
	Verdict                  verdict
	Trouble, Notes           []pageTopic
	Tiles                    []tile
	Tables                   []table
	Timelines, MoreTimelines []timeline
	Questions                []pageQuestion
	HasOutage, HasGaps       bool
}

type pageTopic struct {
	topic
	Shown, Folded      []item
	Remainder, Queries string
}

type tile struct{ Label, Value, Note, Partial string }

type timeline struct {
	Name, Size string
	Charts     []chart
}

type pageQuestion struct {
	Overall   reply
	ByCluster []reply
}

// WriteHTML writes one page that needs no other file, no network and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	axis := "2 Jan"
	if r.To.Sub(r.From) <= 48*time.Hour {
		axis = "2 Jan 15:04"
	}
	p := page{
		Report: r, Style: template.CSS(pageStyle), Scope: Figure(len(r.Clusters)).of("cluster"), Period: r.period(),
		Step: spoken(r.grid.step), Start: r.From.Format(axis), End: r.To.Format(axis), Tiles: r.tiles(),
	}
	trouble, notes := r.topics()
	p.Verdict, p.Trouble, p.Notes, p.Tables = r.verdict(), r.pageTopics(trouble), r.pageTopics(notes), r.tables()
	for _, standing := range r.standings() {
		line := r.timeline(standing.Cluster)
		for _, c := range line.Charts {
			p.HasOutage, p.HasGaps = p.HasOutage || len(c.Marks) > 0, p.HasGaps || len(c.Gaps) > 0
		}
		p.Timelines = append(p.Timelines, line)
	}
	p.Timelines, p.MoreTimelines = fold(p.Timelines, mostTimelines)
	for _, q := range r.questions() {
		p.Questions = append(p.Questions, pageQuestion{r.overall(q), r.byCluster(q)})
	}
	return pageTemplate.Execute(w, p)
}

func (r *Report) pageTopics(topics []topic) []pageTopic {
	var pageTopics []pageTopic
	for _, t := range topics {
		p := pageTopic{topic: t}
		p.Shown, p.Folded = fold(r.items(t), mostShown-1)
		p.Remainder = remainder(p.Folded)
		for _, f := range t.Findings {
			p.Queries += "# at " + stamp(f.QueryTime) + " UTC\n" + f.Query + "\n"
		}
		pageTopics = append(pageTopics, p)
	}
	return pageTopics
}

func (r *Report) tiles() []tile {
	a := r.Fleet
	of := func(label string, figure func(Answers) Figure, value, note string) tile {
		if !figure(a).Known() {
			return tile{Label: label, Value: noDataText}
		}
		return tile{label, value, note, r.partial(figure)}
	}
	ready, _ := provisioningSuccess(a)
	recovered, _ := remediationSuccess(a)
	share, median := "none made", "none became Ready"
	if a.readyShare().Known() {
		share = percent(a.readyShare())
	}
	if a.MedianSecondsToReady.Known() {
		median = minutes(a.MedianSecondsToReady)
	}
	tiles := []tile{
		of("Machines", func(a Answers) Figure { return a.Machines }, a.Machines.String(),
			"in "+a.MachineSets.of("set")),
		of("New Machines Ready", Answers.decided, share, ifPositive(a.decided(), ready)),
		of("Time to Ready", Answers.decided, median,
			ifPositive(a.P90SecondsToReady, "median; p90 "+minutes(a.P90SecondsToReady))),
		of("Remediations", func(a Answers) Figure { return a.Remediations }, a.Remediations.String(),
			ifPositive(sumOf(a.RemediationsByResult), recovered)),
		of("vCPU-hours saved", func(a Answers) Figure { return a.VCPUHoursSaved }, a.VCPUHoursSaved.String(),
			ifPositive(sumOf(a.Saved), amounts(a.Saved))),
	}
	if a.Spent != nil {
		wasted := ifPositive(sumOf(a.Wasted), amounts(a.Wasted)+" wasted")
		tiles = append(tiles, of("Cost", costQuestion.figure, amounts(a.Spent), wasted))
	}
	return tiles
}

func (r *Report) timeline(c Cluster) timeline {
	g, h, a := r.grid, c.history, c.Answers
	failures, repairs := h.sum(cloudErrors, nil), h.sum(remediations, nil)
	if !repairs.total().Known() && a.Remediations == 0 {
		// There was never a health check, so there were none for as long as the provider says so.
		repairs = h.sum(objects, where{"kind": "MachineHealthCheck"})
	}
	capacity := g.levelChart("vCPUs", "capacity", h.vcpus(), h.savedVCPUs())
	scaling := g.barChart("Servers made, removed", "scaling", h.sum(scaleEvents, up), h.sum(scaleEvents, down))
	remedied := g.barChart("Remediations", "remediations", repairs, nil)
	errored := g.barChart("Cloud errors", "errors", failures, nil)
	capacity.Caption, scaling.Caption = "peak "+a.PeakVCPUs.String(), upAndDown(a.ServersMade, a.ServersRemoved)
	remedied.Caption, errored.Caption = a.Remediations.in(" in all"), failures.total().in(" in all")
	for _, finding := range r.Findings {
		if finding.Kind == outageKind && slices.Contains(finding.Clusters, c.Name) {
			// Wider than a bar, which would hide it.
			mark := g.stretchOf(finding.firstStep, finding.lastStep+1)
			mark = stretch{X: round(mark.X - 7), Width: mark.Width + 14}
			remedied.Marks, errored.Marks = append(remedied.Marks, mark), append(errored.Marks, mark)
		}
	}
	return timeline{Name: c.Name, Size: a.Machines.of("Machine"), Charts: []chart{capacity, scaling, remedied, errored}}
}
