package monitoring

import (
	"cmp"
	"strings"
)

// Row is one file of dashboard/. The files' names give the order.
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
	// Type is one that the OpenShift console draws: graph, singlestat or table. The last two take one query.
	Type string `json:"type"`
	// Span is the width, out of 12.
	Span int `json:"span"`
	// Unit is short (the default), s, bytes or percentunit.
	Unit    string  `json:"unit,omitempty"`
	Stack   bool    `json:"stack,omitempty"`
	Queries []Query `json:"queries"`
	// Columns are the labels that a table shows, and Value the heading of the column that follows them.
	Columns []string `json:"columns,omitempty"`
	Value   string   `json:"value,omitempty"`
}

// Query is one query of a panel.
type Query struct {
	Expr   string `json:"expr"`
	Legend string `json:"legend,omitempty"`
}

// Rows returns the dashboard's rows in order.
func Rows() ([]Row, error) {
	var rows []Row
	err := readEach("dashboard", func(name string, row Row) {
		row.Area = strings.TrimLeft(name, "0123456789-")
		rows = append(rows, row)
	})
	return rows, err
}

func (p Panel) unit() string { return cmp.Or(p.Unit, "short") }

// dashboardHeader is what the console's format and Grafana's share.
// The types of both formats have only the few fields in use.
type dashboardHeader struct {
	UID           string     `json:"uid"`
	Title         string     `json:"title"`
	Tags          []string   `json:"tags"`
	SchemaVersion int        `json:"schemaVersion"`
	Time          timeRange  `json:"time"`
	Timezone      string     `json:"timezone"`
	Refresh       string     `json:"refresh"`
	Templating    templating `json:"templating"`
}

type timeRange struct {
	From string `json:"from"`
	To   string `json:"to"`
}

type templating struct {
	List []variable `json:"list"`
}

type variable struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Type  string `json:"type"`
	Query string `json:"query"`
}

// panelContent is what a panel has in both formats.
type panelContent struct {
	Description string   `json:"description"`
	Targets     []target `json:"targets"`
}

type target struct {
	RefID        string `json:"refId"`
	Expr         string `json:"expr"`
	LegendFormat string `json:"legendFormat"`
	Instant      bool   `json:"instant"`
	Format       string `json:"format,omitempty"`
}

func newDashboardHeader(schemaVersion int, variables []variable) dashboardHeader {
	return dashboardHeader{
		UID: name, Title: "Machine API / cloudscale.ch", Tags: []string{"machine-api", "cloudscale"},
		SchemaVersion: schemaVersion, Time: timeRange{From: "now-6h", To: "now"}, Timezone: "browser", Refresh: "1m",
		Templating: templating{List: variables},
	}
}

func (p Panel) content() panelContent {
	content := panelContent{Description: p.Description}
	for i, query := range p.Queries {
		t := target{
			RefID: string(rune('A' + i)), Expr: strings.TrimSpace(query.Expr),
			LegendFormat: query.Legend, Instant: p.Type != "graph",
		}
		if p.Type == "table" {
			t.Format = "table"
		}
		content.Targets = append(content.Targets, t)
	}
	return content
}
