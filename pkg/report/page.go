package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"stamp": stamp, "phrases": phrases}).Parse(pageSource))
)

// phrases cuts a query where its line may break.
func phrases(query string) []string { return strings.SplitAfter(query, "{") }

type page struct {
	*Report
	Style              template.CSS
	Scope, Period      string
	Step, Start, End   string
	Tiles              []tile
	Timelines          []timeline
	Subjects           []string
	Rows               []row
	HasOutage, HasGaps bool
}

type tile struct{ Label, Value, Note string }

type timeline struct {
	Name, Size string
	Charts     []chart
}

type row struct {
	Question string
	Replies  []reply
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
	for _, cluster := range r.Clusters {
		line := r.timeline(cluster)
		for _, c := range line.Charts {
			p.HasOutage, p.HasGaps = p.HasOutage || len(c.Marks) > 0, p.HasGaps || len(c.Gaps) > 0
		}
		p.Timelines = append(p.Timelines, line)
	}
	for _, q := range r.questions() {
		p.Rows = append(p.Rows, row{q.text, r.replies(q)})
	}
	for _, reply := range p.Rows[0].Replies {
		p.Subjects = append(p.Subjects, reply.Subject)
	}
	return pageTemplate.Execute(w, p)
}

func (r *Report) tiles() []tile {
	a := r.Fleet
	of := func(label string, figure func(Answers) Figure, note string) tile {
		if !figure(a).Known() {
			note = ""
		}
		return tile{label, figure(a).String(), strings.Trim(note+"; "+r.partial(figure), "; ")}
	}
	saved := "against each cluster's peak"
	if a.MoneySaved.Known() {
		saved = r.Prices.amount(a.MoneySaved) + ", against the peak"
	}
	return []tile{
		of("Machines", func(a Answers) Figure { return a.Machines }, "in "+a.MachineSets.of("set")),
		of("Scale events", func(a Answers) Figure { return a.ServersMade + a.ServersRemoved }, upAndDown(a.ServersMade, a.ServersRemoved)),
		of("Remediations", func(a Answers) Figure { return a.Remediations }, ""),
		of("Silent clean-ups", func(a Answers) Figure { return a.SilentCleanups }, "never became a Node"),
		of("vCPU-hours saved", func(a Answers) Figure { return a.VCPUHoursSaved }, saved),
	}
}

func (r *Report) timeline(c Cluster) timeline {
	g, h, a := r.grid, c.history, c.Answers
	failures, repairs := h.sum(cloudErrors, nil), h.sum(remediations, nil)
	if !repairs.total().Known() && a.Remediations == 0 {
		// There was never a health check, so there were none for as long as the provider says so.
		repairs = h.sum(objects, where{"kind": "MachineHealthCheck"})
	}
	capacity := g.levelChart("vCPUs", "capacity", h.vcpus(), a.PeakVCPUs)
	scaling := g.barChart("Servers made and removed", "scaling", h.sum(scaleEvents, up), h.sum(scaleEvents, down))
	remedied := g.barChart("Remediations", "remediations", repairs, nil)
	errored := g.barChart("Cloud errors", "errors", failures, nil)
	capacity.Caption, scaling.Caption = "peak "+a.PeakVCPUs.String(), upAndDown(a.ServersMade, a.ServersRemoved)
	remedied.Caption, errored.Caption = a.Remediations.in(" in all"), failures.total().in(" in all")
	for _, finding := range r.Findings {
		if finding.Kind == "cloud_outage" && slices.Contains(finding.Clusters, c.Name) {
			// Wider than a bar, which would hide it.
			mark := g.stretchOf(finding.firstStep, finding.lastStep+1)
			mark = stretch{X: round(mark.X - 7), Width: mark.Width + 14}
			remedied.Marks, errored.Marks = append(remedied.Marks, mark), append(errored.Marks, mark)
		}
	}
	return timeline{Name: c.Name, Size: a.Machines.of("Machine"), Charts: []chart{capacity, scaling, remedied, errored}}
}
