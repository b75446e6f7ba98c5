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

// object is a JSON object of a dashboard. Both formats are large and loosely defined, and little of them is used.
type object = map[string]any

func (p Panel) unit() string { return cmp.Or(p.Unit, "short") }

func (p Panel) common(id int) object {
	var targets []object
	for i, query := range p.Queries {
		target := object{"refId": string(rune('A' + i)), "expr": strings.TrimSpace(query.Expr), "legendFormat": query.Legend, "instant": p.Type != "graph"}
		if p.Type == "table" {
			target["format"] = "table"
		}
		targets = append(targets, target)
	}
	return object{"id": id, "title": p.Title, "description": p.Description, "targets": targets}
}

func frame() object {
	return object{
		"uid": name, "title": "Machine API / cloudscale.ch", "tags": []string{"machine-api", "cloudscale"},
		"time": object{"from": "now-6h", "to": "now"}, "refresh": "1m", "timezone": "browser",
	}
}

// consoleDashboard is in Grafana's old format, which is the one that the console reads.
func consoleDashboard(rows []Row) object {
	var drawn []object
	id := 0
	for _, row := range rows {
		var panels []object
		for _, p := range row.Panels {
			id++
			panel := p.common(id)
			panel["type"], panel["span"] = p.Type, p.Span
			switch p.Type {
			case "graph":
				panel["stack"], panel["legend"] = p.Stack, object{"show": true}
				panel["yaxes"] = []object{{"format": p.unit(), "min": 0}, {"format": "short", "show": false}}
			case "singlestat":
				panel["format"], panel["valueName"] = p.unit(), "current"
			case "table":
				var styles []object
				for _, column := range p.Columns {
					styles = append(styles, object{"pattern": column, "alias": column, "type": "string"})
				}
				panel["styles"] = append(styles, object{"pattern": "Value #A", "alias": p.Value, "type": "number", "unit": p.unit(), "decimals": 0})
			}
			panels = append(panels, panel)
		}
		drawn = append(drawn, object{"title": row.Title, "showTitle": true, "collapse": false, "panels": panels})
	}
	dashboard := frame()
	dashboard["schemaVersion"], dashboard["rows"], dashboard["templating"] = 14, drawn, object{"list": []object{}}
	return dashboard
}

func grafanaDashboard(rows []Row) object {
	const width = 24
	var panels []object
	y := 0
	for _, row := range rows {
		panels = append(panels, object{"id": len(panels) + 1, "type": "row", "title": row.Title, "gridPos": object{"x": 0, "y": y, "w": width, "h": 1}})
		x, tallest := 0, 0
		y++
		for _, p := range row.Panels {
			w, h := p.Span*width/12, 8
			if p.Type == "singlestat" {
				h = 4
			}
			if x+w > width {
				x, y, tallest = 0, y+tallest, 0
			}
			panel := grafanaPanel(p, len(panels)+1)
			panel["gridPos"] = object{"x": x, "y": y, "w": w, "h": h}
			panels, x, tallest = append(panels, panel), x+w, max(tallest, h)
		}
		y += tallest
	}
	dashboard := frame()
	dashboard["schemaVersion"], dashboard["panels"] = 39, panels
	dashboard["templating"] = object{"list": []object{{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}}}
	return dashboard
}

func grafanaPanel(p Panel, id int) object {
	panel, defaults := p.common(id), object{"unit": p.unit()}
	panel["datasource"], panel["fieldConfig"] = object{"type": "prometheus", "uid": "${datasource}"}, object{"defaults": defaults}
	switch p.Type {
	case "graph":
		panel["type"], defaults["min"] = "timeseries", 0
		if p.Stack {
			defaults["custom"] = object{"fillOpacity": 30, "stacking": object{"mode": "normal"}}
		}
	case "singlestat":
		panel["type"] = "stat"
		panel["options"] = object{"colorMode": "none", "graphMode": "none", "reduceOptions": object{"calcs": []string{"lastNotNull"}}}
	case "table":
		panel["type"] = "table"
		panel["transformations"] = []object{{"id": "organize", "options": object{"excludeByName": object{"Time": true}, "renameByName": object{"Value": p.Value}}}}
	}
	return panel
}
