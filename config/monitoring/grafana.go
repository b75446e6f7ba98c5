package monitoring

import "k8s.io/utils/ptr"

const gridWidth = 24

type grafanaDashboard struct {
	dashboardHeader
	Panels []grafanaPanel `json:"panels"`
}

// grafanaPanel is a picture or, with no visualization, the heading of a row.
type grafanaPanel struct {
	ID      int     `json:"id"`
	Type    string  `json:"type"`
	Title   string  `json:"title"`
	GridPos gridPos `json:"gridPos"`
	*visualization
}

type gridPos struct {
	X int `json:"x"`
	Y int `json:"y"`
	W int `json:"w"`
	H int `json:"h"`
}

type visualization struct {
	panelContent
	Datasource      datasource       `json:"datasource"`
	FieldConfig     fieldConfig      `json:"fieldConfig"`
	Options         statOptions      `json:"options,omitzero"`
	Transformations []transformation `json:"transformations,omitempty"`
}

type datasource struct {
	Type string `json:"type"`
	UID  string `json:"uid"`
}

type fieldConfig struct {
	Defaults fieldDefaults `json:"defaults"`
}

type fieldDefaults struct {
	Unit   string      `json:"unit"`
	Min    *int        `json:"min,omitempty"`
	Custom seriesStyle `json:"custom,omitzero"`
}

type seriesStyle struct {
	FillOpacity int      `json:"fillOpacity"`
	Stacking    stacking `json:"stacking"`
}

type stacking struct {
	Mode string `json:"mode"`
}

type statOptions struct {
	ColorMode     string        `json:"colorMode"`
	GraphMode     string        `json:"graphMode"`
	ReduceOptions reduceOptions `json:"reduceOptions"`
}

type reduceOptions struct {
	Calcs []string `json:"calcs"`
}

type transformation struct {
	ID      string          `json:"id"`
	Options organizeOptions `json:"options"`
}

type organizeOptions struct {
	ExcludeByName map[string]bool   `json:"excludeByName"`
	RenameByName  map[string]string `json:"renameByName"`
}

func newGrafanaDashboard(rows []Row) grafanaDashboard {
	var panels []grafanaPanel
	y := 0
	for _, row := range rows {
		heading := grafanaPanel{ID: len(panels) + 1, Type: "row", Title: row.Title}
		heading.GridPos = gridPos{Y: y, W: gridWidth, H: 1}
		panels = append(panels, heading)
		x, tallest := 0, 0
		y++
		for _, p := range row.Panels {
			w, h := p.Span*gridWidth/12, 8
			if p.Type == "singlestat" {
				h = 4
			}
			if x+w > gridWidth {
				x, y, tallest = 0, y+tallest, 0
			}
			panels = append(panels, newGrafanaPanel(p, len(panels)+1, gridPos{X: x, Y: y, W: w, H: h}))
			x, tallest = x+w, max(tallest, h)
		}
		y += tallest
	}
	variables := []variable{{Name: "datasource", Label: "Data source", Type: "datasource", Query: "prometheus"}}
	return grafanaDashboard{dashboardHeader: newDashboardHeader(39, variables), Panels: panels}
}

func newGrafanaPanel(p Panel, id int, position gridPos) grafanaPanel {
	panel := grafanaPanel{ID: id, Title: p.Title, GridPos: position, visualization: &visualization{
		panelContent: p.content(), Datasource: datasource{Type: "prometheus", UID: "${datasource}"},
	}}
	defaults := &panel.FieldConfig.Defaults
	defaults.Unit = p.unit()
	switch p.Type {
	case "graph":
		panel.Type, defaults.Min = "timeseries", ptr.To(0)
		if p.Stack {
			defaults.Custom = seriesStyle{FillOpacity: 30, Stacking: stacking{Mode: "normal"}}
		}
	case "singlestat":
		panel.Type = "stat"
		panel.Options = statOptions{
			ColorMode: "none", GraphMode: "none", ReduceOptions: reduceOptions{Calcs: []string{"lastNotNull"}},
		}
	case "table":
		panel.Type = "table"
		panel.Transformations = []transformation{{ID: "organize", Options: organizeOptions{
			ExcludeByName: map[string]bool{"Time": true}, RenameByName: map[string]string{"Value": p.Value},
		}}}
	}
	return panel
}
