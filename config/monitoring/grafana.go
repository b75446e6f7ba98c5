package monitoring

import (
	"fmt"

	"k8s.io/utils/ptr"
)

// dashboardHeader is what Grafana's format and its old one, which the console reads, share.
// The types of every format have only the few fields in use.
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
	Name       string     `json:"name"`
	Label      string     `json:"label"`
	Type       string     `json:"type"`
	Query      string     `json:"query"`
	Datasource datasource `json:"datasource,omitzero"`
	Refresh    int        `json:"refresh,omitempty"`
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

type grafanaDashboard struct {
	dashboardHeader
	Links  []grafanaLink  `json:"links"`
	Panels []grafanaPanel `json:"panels"`
}

type grafanaLink struct {
	Type     string   `json:"type"`
	Tags     []string `json:"tags"`
	KeepTime bool     `json:"keepTime"`
}

// grafanaPanel is a picture or, with no visualization, the heading of a row. Only a collapsed row holds its panels.
type grafanaPanel struct {
	ID        int            `json:"id"`
	Type      string         `json:"type"`
	Title     string         `json:"title"`
	GridPos   gridPos        `json:"gridPos"`
	Collapsed bool           `json:"collapsed,omitempty"`
	Panels    []grafanaPanel `json:"panels,omitempty"`
	*visualization
}

type visualization struct {
	panelContent
	Datasource      datasource       `json:"datasource"`
	FieldConfig     fieldConfig      `json:"fieldConfig"`
	Options         panelOptions     `json:"options,omitzero"`
	Transformations []transformation `json:"transformations,omitempty"`
}

type datasource struct {
	Type string `json:"type"`
	UID  string `json:"uid"`
}

type fieldConfig struct {
	Defaults  fieldDefaults   `json:"defaults"`
	Overrides []colorOverride `json:"overrides,omitempty"`
}

type colorOverride struct {
	Matcher    fieldMatcher    `json:"matcher"`
	Properties []colorProperty `json:"properties"`
}

type fieldMatcher struct {
	ID      string `json:"id"`
	Options string `json:"options"`
}

type colorProperty struct {
	ID    string     `json:"id"`
	Value fixedColor `json:"value"`
}

type fixedColor struct {
	Mode       string `json:"mode"`
	FixedColor string `json:"fixedColor"`
}

type fieldDefaults struct {
	Unit       string            `json:"unit"`
	Decimals   int               `json:"decimals,omitempty"`
	Min        *int              `json:"min,omitempty"`
	Custom     seriesStyle       `json:"custom,omitzero"`
	Thresholds grafanaThresholds `json:"thresholds,omitzero"`
	Mappings   []grafanaMapping  `json:"mappings,omitempty"`
}

type grafanaThresholds struct {
	Mode  string      `json:"mode"`
	Steps []threshold `json:"steps"`
}

// threshold is the same in all three formats.
type threshold struct {
	Value float64 `json:"value"`
	Color string  `json:"color"`
}

type grafanaMapping struct {
	Type    string                 `json:"type"`
	Options map[string]grafanaText `json:"options"`
}

type grafanaText struct {
	Text string `json:"text"`
}

type seriesStyle struct {
	FillOpacity int      `json:"fillOpacity"`
	Stacking    stacking `json:"stacking"`
}

type stacking struct {
	Mode string `json:"mode"`
}

type panelOptions struct {
	ColorMode     string        `json:"colorMode,omitempty"`
	GraphMode     string        `json:"graphMode,omitempty"`
	ReduceOptions reduceOptions `json:"reduceOptions,omitzero"`
	SortBy        []sortField   `json:"sortBy,omitempty"`
}

type reduceOptions struct {
	Calcs []string `json:"calcs"`
}

type sortField struct {
	DisplayName string `json:"displayName"`
	Desc        bool   `json:"desc"`
}

type transformation struct {
	ID      string          `json:"id"`
	Options organizeOptions `json:"options"`
}

type organizeOptions struct {
	ExcludeByName map[string]bool   `json:"excludeByName,omitempty"`
	IndexByName   map[string]int    `json:"indexByName,omitempty"`
	RenameByName  map[string]string `json:"renameByName,omitempty"`
}

var chosenDatasource = datasource{Type: "prometheus", UID: "${datasource}"}

func newDashboardHeader(b board, schemaVersion int, source datasource) dashboardHeader {
	variables := []variable{}
	if source == chosenDatasource {
		variables = []variable{{Name: "datasource", Label: "Data source", Type: "datasource", Query: "prometheus"}}
	}
	if v := b.Variable; v != nil {
		const onTimeRangeChange = 2
		variables = append(variables, variable{
			Name: v.Label, Label: labelHeading(v.Label), Type: "query", Datasource: source, Refresh: onTimeRangeChange,
			Query: fmt.Sprintf("label_values(%s, %s)", v.Metric, v.Label),
		})
	}
	return dashboardHeader{
		UID: b.id(), Title: b.title(), Tags: []string{"machine-api", "cloudscale"},
		SchemaVersion: schemaVersion, Time: timeRange{From: "now-6h", To: "now"}, Timezone: "browser", Refresh: "1m",
		Templating: templating{List: variables},
	}
}

func newPanelContent(p boardPanel) panelContent {
	content := panelContent{Description: p.Description}
	for i, query := range p.Queries {
		t := target{RefID: refID(i), Expr: p.expr(query), LegendFormat: query.Legend, Instant: p.Type != graphPanel}
		if p.Type == tablePanel {
			t.Format = "table"
		}
		content.Targets = append(content.Targets, t)
	}
	return content
}

func refID(query int) string { return string(rune('A' + query)) }

func newGrafanaDashboard(b board) grafanaDashboard {
	dashboard := grafanaDashboard{dashboardHeader: newDashboardHeader(b, 39, chosenDatasource)}
	dashboard.Links = []grafanaLink{{Type: "dashboards", Tags: dashboard.Tags, KeepTime: true}}
	id, y := 0, 0
	for _, row := range b.Rows {
		id++
		heading := grafanaPanel{
			ID: id, Type: "row", Title: row.Title, GridPos: gridPos{Y: y, W: gridWidth, H: 1}, Collapsed: row.Folded,
		}
		if row.Title != "" {
			y++
		}
		places, bottom := row.layout(y)
		var panels []grafanaPanel
		for i, p := range row.Panels {
			id++
			panels = append(panels, newGrafanaPanel(p, id, places[i]))
		}
		if row.Folded {
			heading.Panels, panels, bottom = panels, nil, y
		}
		if row.Title != "" {
			dashboard.Panels = append(dashboard.Panels, heading)
		}
		dashboard.Panels, y = append(dashboard.Panels, panels...), bottom
	}
	return dashboard
}

func newGrafanaPanel(p boardPanel, id int, position gridPos) grafanaPanel {
	panel := grafanaPanel{ID: id, Title: p.Title, GridPos: position, visualization: &visualization{
		panelContent: newPanelContent(p), Datasource: chosenDatasource,
	}}
	defaults := &panel.FieldConfig.Defaults
	defaults.Unit, defaults.Decimals = p.unit(), p.Decimals
	switch p.Type {
	case graphPanel:
		panel.Type, defaults.Min = "timeseries", ptr.To(0)
		if p.Stack {
			defaults.Custom = seriesStyle{FillOpacity: 30, Stacking: stacking{Mode: "normal"}}
		}
		for i, tone := range p.Tones {
			panel.FieldConfig.Overrides = append(panel.FieldConfig.Overrides, colorOverride{
				Matcher:    fieldMatcher{ID: "byFrameRefID", Options: refID(i)},
				Properties: []colorProperty{{ID: "color", Value: fixedColor{"fixed", tones[tone].hex}}},
			})
		}
	case statPanel:
		panel.Type = "stat"
		panel.Options = panelOptions{
			ColorMode: "value", GraphMode: "none", ReduceOptions: reduceOptions{Calcs: []string{"last"}},
		}
		texts := map[string]grafanaText{}
		defaults.Thresholds.Mode, defaults.Mappings = "absolute", []grafanaMapping{{Type: "value", Options: texts}}
		for _, l := range p.levels() {
			step := threshold{Value: l.From, Color: tones[l.Tone].hex}
			defaults.Thresholds.Steps = append(defaults.Thresholds.Steps, step)
			if l.Text != "" {
				texts[fmt.Sprint(l.From)] = grafanaText{Text: l.Text}
			}
		}
	case tablePanel:
		panel.Type = "table"
		panel.Options.SortBy = []sortField{{DisplayName: p.valueHeading(p.Queries[0]), Desc: true}}
		panel.Transformations = []transformation{{ID: "merge"}, {ID: "organize", Options: newGrafanaColumns(p)}}
	}
	return panel
}

func newGrafanaColumns(p boardPanel) organizeOptions {
	columns := organizeOptions{
		ExcludeByName: map[string]bool{"Time": true}, IndexByName: map[string]int{}, RenameByName: map[string]string{},
	}
	for i, label := range p.Columns {
		columns.IndexByName[label], columns.RenameByName[label] = i, labelHeading(label)
	}
	for i, query := range p.Queries {
		field := "Value"
		if len(p.Queries) > 1 {
			field += " #" + refID(i)
		}
		columns.IndexByName[field], columns.RenameByName[field] = len(p.Columns)+i, p.valueHeading(query)
	}
	return columns
}
