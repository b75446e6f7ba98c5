package monitoring

import "k8s.io/utils/ptr"

// consoleDashboard is in Grafana's old format, which is the one that the OpenShift console reads.
type consoleDashboard struct {
	dashboardHeader
	Rows []consoleRow `json:"rows"`
}

type consoleRow struct {
	Title     string         `json:"title"`
	ShowTitle bool           `json:"showTitle"`
	Collapse  bool           `json:"collapse"`
	Panels    []consolePanel `json:"panels"`
}

type consolePanel struct {
	ID    int    `json:"id"`
	Type  string `json:"type"`
	Title string `json:"title"`
	Span  int    `json:"span"`
	panelContent

	// Only the one for the panel's type is set.
	*consoleGraph
	*consoleSingleStat
	*consoleTable
}

type consoleGraph struct {
	Stack  bool   `json:"stack"`
	Legend legend `json:"legend"`
	YAxes  []axis `json:"yaxes"`
}

type legend struct {
	Show bool `json:"show"`
}

type axis struct {
	Format string `json:"format"`
	Min    *int   `json:"min,omitempty"`
	Show   *bool  `json:"show,omitempty"`
}

type consoleSingleStat struct {
	Format    string `json:"format"`
	ValueName string `json:"valueName"`
}

type consoleTable struct {
	Styles []columnStyle `json:"styles"`
}

type columnStyle struct {
	Pattern  string `json:"pattern"`
	Alias    string `json:"alias"`
	Type     string `json:"type"`
	Unit     string `json:"unit,omitempty"`
	Decimals *int   `json:"decimals,omitempty"`
}

func newConsoleDashboard(rows []Row) consoleDashboard {
	dashboard := consoleDashboard{dashboardHeader: newDashboardHeader(14, []variable{})}
	id := 0
	for _, row := range rows {
		drawn := consoleRow{Title: row.Title, ShowTitle: true}
		for _, p := range row.Panels {
			id++
			drawn.Panels = append(drawn.Panels, newConsolePanel(p, id))
		}
		dashboard.Rows = append(dashboard.Rows, drawn)
	}
	return dashboard
}

func newConsolePanel(p Panel, id int) consolePanel {
	panel := consolePanel{ID: id, Type: p.Type, Title: p.Title, Span: p.Span, panelContent: p.content()}
	switch p.Type {
	case "graph":
		panel.consoleGraph = &consoleGraph{
			Stack: p.Stack, Legend: legend{Show: true},
			YAxes: []axis{{Format: p.unit(), Min: ptr.To(0)}, {Format: "short", Show: ptr.To(false)}},
		}
	case "singlestat":
		panel.consoleSingleStat = &consoleSingleStat{Format: p.unit(), ValueName: "current"}
	case "table":
		var styles []columnStyle
		for _, column := range p.Columns {
			styles = append(styles, columnStyle{Pattern: column, Alias: column, Type: "string"})
		}
		value := columnStyle{Pattern: "Value #A", Alias: p.Value, Type: "number", Unit: p.unit(), Decimals: ptr.To(0)}
		panel.consoleTable = &consoleTable{Styles: append(styles, value)}
	}
	return panel
}
