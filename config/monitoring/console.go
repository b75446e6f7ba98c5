package monitoring

import (
	"fmt"

	"k8s.io/utils/ptr"
)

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
	Format    string            `json:"format"`
	Decimals  int               `json:"decimals"`
	ValueName string            `json:"valueName"`
	ValueMaps []consoleValueMap `json:"valueMaps"`
	Options   consoleOptions    `json:"options"`
}

type consoleValueMap struct {
	Op    string `json:"op"`
	Value string `json:"value"`
	Text  string `json:"text"`
}

type consoleOptions struct {
	FieldOptions struct {
		Thresholds []threshold `json:"thresholds"`
	} `json:"fieldOptions"`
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

func newConsoleDashboard(b board) consoleDashboard {
	dashboard := consoleDashboard{dashboardHeader: newDashboardHeader(b, 14, datasource{})}
	id := 0
	for _, row := range b.Rows {
		drawn := consoleRow{Title: row.Title, ShowTitle: row.Title != "", Collapse: row.Folded}
		for _, p := range row.Panels {
			id++
			drawn.Panels = append(drawn.Panels, newConsolePanel(p, id))
		}
		dashboard.Rows = append(dashboard.Rows, drawn)
	}
	return dashboard
}

func newConsolePanel(p boardPanel, id int) consolePanel {
	panel := consolePanel{ID: id, Type: p.Type, Title: p.Title, Span: p.Span, panelContent: newPanelContent(p)}
	switch p.Type {
	case graphPanel:
		panel.consoleGraph = &consoleGraph{
			Stack: p.Stack, Legend: legend{Show: true},
			YAxes: []axis{{Format: p.unit(), Min: ptr.To(0)}, {Format: "short", Show: ptr.To(false)}},
		}
	case statPanel:
		panel.consoleSingleStat = newConsoleSingleStat(p)
	case tablePanel:
		var styles []columnStyle
		for _, label := range p.Columns {
			styles = append(styles, columnStyle{Pattern: label, Alias: labelHeading(label), Type: "string"})
		}
		for i, query := range p.Queries {
			styles = append(styles, columnStyle{
				Pattern: "Value #" + refID(i), Alias: p.valueHeading(query), Type: "number",
				Unit: p.unit(), Decimals: &p.Decimals,
			})
		}
		panel.consoleTable = &consoleTable{Styles: styles}
	}
	return panel
}

func newConsoleSingleStat(p boardPanel) *consoleSingleStat {
	// The console colours a value that is above a threshold, and not one that equals it.
	const justBelow = 1.0 / 1024
	stat := &consoleSingleStat{Format: p.unit(), Decimals: p.Decimals, ValueName: "current"}
	thresholds := &stat.Options.FieldOptions.Thresholds
	for _, l := range p.levels() {
		*thresholds = append(*thresholds, threshold{Value: l.From - justBelow, Color: tones[l.Tone].console})
		if l.Text != "" {
			stat.ValueMaps = append(stat.ValueMaps, consoleValueMap{Op: "=", Value: fmt.Sprint(l.From), Text: l.Text})
		}
	}
	return stat
}
