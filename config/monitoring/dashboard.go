package monitoring

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// Row is one file of dashboard/, and one row of the dashboard "Details". The files' names give the order.
type Row struct {
	// Area is the file's name without its number and .yaml.
	Area   string  `json:"-"`
	Title  string  `json:"title"`
	Panels []Panel `json:"panels"`
}

// Panel is one picture.
type Panel struct {
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	// Type is one that the OpenShift console draws: graph, singlestat or table. A singlestat takes one query.
	Type string `json:"type"`
	// Span is the width, out of 12.
	Span int `json:"span"`
	// Unit is short (the default), s, bytes or percentunit.
	Unit    string  `json:"unit,omitempty"`
	Stack   bool    `json:"stack,omitempty"`
	Queries []Query `json:"queries"`
	// Columns are the labels that a table shows, and Value the heading of the column that follows them.
	// A table with several queries has a column for each, headed by its Legend.
	Columns []string `json:"columns,omitempty"`
	Value   string   `json:"value,omitempty"`
}

// Query is one query of a panel.
type Query struct {
	Expr   string `json:"expr"`
	Legend string `json:"legend,omitempty"`
}

// Rows returns the rows of the dashboard "Details" in order.
func Rows() ([]Row, error) {
	details, err := readDetails()
	var rows []Row
	for _, source := range details.Rows {
		row := Row{Area: source.area, Title: source.Title}
		for _, p := range source.Panels {
			row.Panels = append(row.Panels, p.Panel)
		}
		rows = append(rows, row)
	}
	return rows, err
}

const (
	overviewBoard = "overview"
	fleetBoard    = "fleet"
	// clusterPlaceholder stands for the label that tells clusters apart.
	clusterPlaceholder = "CLUSTER"

	graphPanel = "graph"
	statPanel  = "singlestat"
	tablePanel = "table"
)

// board is a dashboard in no particular format.
type board struct {
	name     string
	Title    string         `json:"title"`
	Variable *boardVariable `json:"variable,omitempty"`
	Rows     []boardRow     `json:"rows"`
}

// boardVariable offers the values of a metric's label. Queries name it as $label.
type boardVariable struct {
	Label  string `json:"label"`
	Metric string `json:"metric"`
}

type boardRow struct {
	area string
	// Title may be empty, unless the row is folded.
	Title  string       `json:"title,omitempty"`
	Folded bool         `json:"folded,omitempty"`
	Panels []boardPanel `json:"panels"`
}

type boardPanel struct {
	Panel
	Decimals int `json:"decimals,omitempty"`
	// ZeroWhile is for a query that gives nothing when there is nothing to count. It names series whose presence
	// proves that the source is at work: the panel then shows zero, and otherwise "No data".
	ZeroWhile string `json:"zeroWhile,omitempty"`
	// Tones colour a graph's queries, in order. A viewer's palette might draw failures in green.
	Tones []tone `json:"tones,omitempty"`
	// Levels colour a singlestat. They ascend from 0.
	Levels []level `json:"levels,omitempty"`
}

// level gives its tone to the values from From up to the next level. Text is shown in place of From itself.
type level struct {
	From float64 `json:"from"`
	Tone tone    `json:"tone"`
	Text string  `json:"text,omitempty"`
}

type tone string

// tones has each tone's colour, and the name by which the console knows it.
var tones = map[tone]struct{ hex, console string }{
	"unknown":  {"#8a8d90", ""},
	"neutral":  {"#2b7bd6", "blue"},
	"good":     {"#2e9447", "green"},
	"warning":  {"#e07b00", "orange"},
	"critical": {"#d9302c", "red"},
}

// noData is what a singlestat's query gives in place of nothing. Perses reads a singlestat from a range, and would
// go on showing the last number of a provider that has died.
var noData = level{From: -1, Tone: "unknown", Text: "No data"}

var legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)

func readBoards(clusterLabel string) ([]board, error) {
	if !model.LegacyValidation.IsValidLabelName(clusterLabel) {
		return nil, fmt.Errorf("the cluster label %q is not the name of a Prometheus label", clusterLabel)
	}
	details, err := readDetails()
	if err != nil {
		return nil, err
	}
	boards := []board{details}
	err = readEach("dashboard/boards", func(name string, b board) {
		b.name = name
		for _, p := range b.panels() {
			p.setClusterLabel(clusterLabel)
		}
		boards = append(boards, b)
	})
	return boards, err
}

func readDetails() (board, error) {
	details := board{name: "details", Title: "Details"}
	err := readEach("dashboard", func(name string, row boardRow) {
		row.area, row.Folded = strings.TrimLeft(name, "0123456789-"), len(details.Rows) > 0
		details.Rows = append(details.Rows, row)
	})
	return details, err
}

// id is unique among all dashboards of a Grafana, which allows 40 characters. The overview has the bare name.
func (b board) id() string {
	if b.name == overviewBoard {
		return name
	}
	return "mapi-cloudscale-" + b.name
}

func (b board) title() string {
	if b.Title == "" {
		return "Machine API / cloudscale.ch"
	}
	return "Machine API / cloudscale.ch / " + b.Title
}

func (b board) panels() (panels []*boardPanel) {
	for _, row := range b.Rows {
		for i := range row.Panels {
			panels = append(panels, &row.Panels[i])
		}
	}
	return panels
}

func (p Panel) unit() string { return cmp.Or(p.Unit, "short") }

func (p *boardPanel) setClusterLabel(label string) {
	replace := strings.NewReplacer(clusterPlaceholder, label).Replace
	for i, query := range p.Queries {
		p.Queries[i] = Query{Expr: replace(query.Expr), Legend: replace(query.Legend)}
	}
	for i, column := range p.Columns {
		p.Columns[i] = replace(column)
	}
}

// expr is the query as it is sent, with what stands in for an empty result.
func (p boardPanel) expr(query Query) string {
	expr := strings.TrimSpace(query.Expr)
	if p.ZeroWhile != "" {
		zero := fmt.Sprintf("0 * group(%s)", p.ZeroWhile)
		if p.Type == tablePanel {
			zero = fmt.Sprintf(`label_replace(%s, %q, "None", "", "")`, zero, p.Columns[0])
		} else if label := legendLabel.FindStringSubmatch(query.Legend); label != nil {
			zero = fmt.Sprintf(`label_replace(%s, %q, "none", "", "")`, zero, label[1])
		}
		expr = fmt.Sprintf("(%s)\nor on () %s", expr, zero)
	}
	if p.Type == statPanel {
		expr = fmt.Sprintf("(%s)\nor on () vector(%v)", expr, noData.From)
	}
	return expr
}

// levels never leaves a value to the viewer's default colour, which is green.
func (p boardPanel) levels() []level {
	if len(p.Levels) == 0 {
		return []level{noData, {From: 0, Tone: "neutral"}}
	}
	return slices.Concat([]level{noData}, p.Levels)
}

func (p boardPanel) valueHeading(query Query) string { return cmp.Or(p.Value, query.Legend) }

func labelHeading(label string) string {
	known := map[string]string{"alertname": "Alert", "cidr": "CIDR", "machineset": "MachineSet"}
	return cmp.Or(known[label], strings.ToUpper(label[:1])+strings.ReplaceAll(label[1:], "_", " "))
}

const gridWidth = 24

var heights = map[string]int{statPanel: 3, tablePanel: 6, graphPanel: 8}

// gridPos is a place on the grid that Grafana and Perses share: 24 columns, and lines of about 40 pixels.
type gridPos struct {
	X int `json:"x"`
	Y int `json:"y"`
	W int `json:"w"`
	H int `json:"h"`
}

// layout places the row's panels from left to right, beginning at the line top, and returns the line after them.
// Panels side by side are as tall as the tallest of them.
func (r boardRow) layout(top int) (places []gridPos, bottom int) {
	x, y, bottom := 0, top, top
	for _, p := range r.Panels {
		w := p.Span * gridWidth / 12
		if x+w > gridWidth {
			x, y = 0, bottom
		}
		places = append(places, gridPos{X: x, Y: y, W: w})
		x, bottom = x+w, max(bottom, y+heights[p.Type])
		for i := range places {
			if places[i].Y == y {
				places[i].H = bottom - y
			}
		}
	}
	return places, bottom
}
