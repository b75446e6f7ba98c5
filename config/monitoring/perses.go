package monitoring

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// persesDashboard is what Perses' API and percli take. Its queries go to the project's default Prometheus.
type persesDashboard struct {
	Kind     string     `json:"kind"`
	Metadata persesName `json:"metadata"`
	Spec     persesSpec `json:"spec"`
}

// persesResource is the same dashboard for the Perses operator.
type persesResource struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Config persesSpec `json:"config"`
	} `json:"spec"`
}

// kinded is how Perses writes everything that has variants.
type kinded[Spec any] struct {
	Kind string `json:"kind"`
	Spec Spec   `json:"spec"`
}

type persesName struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

type persesSpec struct {
	Display         persesName                     `json:"display"`
	Duration        string                         `json:"duration"`
	RefreshInterval string                         `json:"refreshInterval"`
	Variables       []kinded[persesVariable]       `json:"variables"`
	Panels          map[string]kinded[persesPanel] `json:"panels"`
	Layouts         []kinded[persesGrid]           `json:"layouts"`
}

type persesVariable struct {
	Name          string                    `json:"name"`
	Display       persesName                `json:"display"`
	AllowAllValue bool                      `json:"allowAllValue"`
	AllowMultiple bool                      `json:"allowMultiple"`
	Plugin        kinded[persesLabelValues] `json:"plugin"`
}

type persesLabelValues struct {
	LabelName string   `json:"labelName"`
	Matchers  []string `json:"matchers"`
}

type persesGrid struct {
	Display persesGridDisplay `json:"display,omitzero"`
	Items   []persesGridItem  `json:"items"`
}

type persesGridDisplay struct {
	Title    string `json:"title"`
	Collapse struct {
		Open bool `json:"open"`
	} `json:"collapse"`
}

type persesGridItem struct {
	X       int             `json:"x"`
	Y       int             `json:"y"`
	Width   int             `json:"width"`
	Height  int             `json:"height"`
	Content persesReference `json:"content"`
}

type persesReference struct {
	Ref string `json:"$ref"`
}

type persesPanel struct {
	Display persesName `json:"display"`
	// Plugin holds a persesGraph, a persesStat or a persesTable.
	Plugin  kinded[any]           `json:"plugin"`
	Queries []kinded[persesQuery] `json:"queries"`
}

type persesQuery struct {
	Plugin kinded[persesPromQL] `json:"plugin"`
}

type persesPromQL struct {
	Query            string `json:"query"`
	SeriesNameFormat string `json:"seriesNameFormat,omitempty"`
}

type persesFormat struct {
	Unit          string `json:"unit"`
	DecimalPlaces int    `json:"decimalPlaces,omitempty"`
}

type persesGraph struct {
	Legend struct {
		Position string `json:"position"`
	} `json:"legend"`
	YAxis struct {
		Format persesFormat `json:"format"`
		Min    *int         `json:"min"`
	} `json:"yAxis"`
	Visual struct {
		LineWidth   int     `json:"lineWidth"`
		AreaOpacity float64 `json:"areaOpacity,omitempty"`
		Stack       string  `json:"stack,omitempty"`
		Palette     struct {
			Mode string `json:"mode"`
		} `json:"palette"`
	} `json:"visual"`
	QuerySettings []persesQueryColor `json:"querySettings,omitempty"`
}

type persesQueryColor struct {
	QueryIndex int    `json:"queryIndex"`
	ColorMode  string `json:"colorMode"`
	ColorValue string `json:"colorValue"`
}

type persesStat struct {
	Calculation   string       `json:"calculation"`
	Format        persesFormat `json:"format"`
	ValueFontSize int          `json:"valueFontSize"`
	Thresholds    struct {
		DefaultColor string      `json:"defaultColor"`
		Steps        []threshold `json:"steps"`
	} `json:"thresholds"`
	Mappings []kinded[persesMapping] `json:"mappings"`
}

type persesMapping struct {
	Value  string `json:"value"`
	Result struct {
		Value string `json:"value"`
	} `json:"result"`
}

type persesTable struct {
	Density        string             `json:"density"`
	ColumnSettings []persesColumn     `json:"columnSettings"`
	CellSettings   []persesCell       `json:"cellSettings,omitempty"`
	Transforms     []kinded[struct{}] `json:"transforms,omitempty"`
}

type persesColumn struct {
	Name          string       `json:"name"`
	Header        string       `json:"header,omitempty"`
	Hide          bool         `json:"hide,omitempty"`
	Width         int          `json:"width,omitempty"`
	Format        persesFormat `json:"format,omitzero"`
	EnableSorting bool         `json:"enableSorting,omitempty"`
	Sort          string       `json:"sort,omitempty"`
}

type persesCell struct {
	Condition kinded[persesValue] `json:"condition"`
	TextColor string              `json:"textColor"`
}

type persesValue struct {
	Value string `json:"value"`
}

func newPersesResource(dashboard persesDashboard) persesResource {
	resource := persesResource{
		TypeMeta: metav1.TypeMeta{APIVersion: "perses.dev/v1alpha2", Kind: "PersesDashboard"},
		Metadata: metav1.ObjectMeta{
			Namespace: namespace, Name: dashboard.Metadata.Name,
			Labels: map[string]string{"app.kubernetes.io/name": name},
		},
	}
	resource.Spec.Config = dashboard.Spec
	return resource
}

func newPersesDashboard(b board) persesDashboard {
	spec := persesSpec{
		Display: persesName{Name: b.title()}, Duration: "6h", RefreshInterval: "1m",
		Variables: []kinded[persesVariable]{}, Panels: map[string]kinded[persesPanel]{},
	}
	if v := b.Variable; v != nil {
		values := persesLabelValues{LabelName: v.Label, Matchers: []string{v.Metric}}
		spec.Variables = append(spec.Variables, kinded[persesVariable]{"ListVariable", persesVariable{
			Name: v.Label, Display: persesName{Name: labelHeading(v.Label)},
			Plugin: kinded[persesLabelValues]{"PrometheusLabelValuesVariable", values},
		}})
	}
	for r, row := range b.Rows {
		var grid persesGrid
		if row.Title != "" {
			grid.Display.Title, grid.Display.Collapse.Open = row.Title, !row.Folded
		}
		places, _ := row.layout(0)
		for i, at := range places {
			key := fmt.Sprintf("%d_%d", r, i)
			spec.Panels[key] = kinded[persesPanel]{"Panel", newPersesPanel(row.Panels[i])}
			grid.Items = append(grid.Items, persesGridItem{
				X: at.X, Y: at.Y, Width: at.W, Height: at.H, Content: persesReference{"#/spec/panels/" + key},
			})
		}
		spec.Layouts = append(spec.Layouts, kinded[persesGrid]{"Grid", grid})
	}
	return persesDashboard{Kind: "Dashboard", Metadata: persesName{Name: b.id()}, Spec: spec}
}

func newPersesPanel(p boardPanel) persesPanel {
	panel := persesPanel{Display: persesName{Name: p.Title, Description: p.Description}}
	for _, query := range p.Queries {
		promQL := persesPromQL{Query: p.expr(query), SeriesNameFormat: query.Legend}
		panel.Queries = append(panel.Queries, kinded[persesQuery]{
			"TimeSeriesQuery", persesQuery{kinded[persesPromQL]{"PrometheusTimeSeriesQuery", promQL}},
		})
	}
	units := map[string]string{"short": "decimal", "s": "seconds", "bytes": "bytes", "percentunit": "percent-decimal"}
	format := persesFormat{Unit: units[p.unit()], DecimalPlaces: p.Decimals}
	switch p.Type {
	case graphPanel:
		panel.Plugin = kinded[any]{"TimeSeriesChart", newPersesGraph(p, format)}
	case statPanel:
		panel.Plugin = kinded[any]{"StatChart", newPersesStat(p, format)}
	case tablePanel:
		panel.Plugin = kinded[any]{"Table", newPersesTable(p, format)}
	}
	return panel
}

func newPersesGraph(p boardPanel, format persesFormat) (graph persesGraph) {
	graph.Legend.Position = "bottom"
	graph.YAxis.Format, graph.YAxis.Min = format, ptr.To(0)
	graph.Visual.LineWidth, graph.Visual.Palette.Mode = 2, "categorical"
	if p.Stack {
		graph.Visual.Stack, graph.Visual.AreaOpacity = "all", 0.3
	}
	for i, tone := range p.Tones {
		graph.QuerySettings = append(graph.QuerySettings, persesQueryColor{i, "fixed", tones[tone].hex})
	}
	return graph
}

func newPersesStat(p boardPanel, format persesFormat) persesStat {
	stat := persesStat{Calculation: "last", Format: format, ValueFontSize: 32}
	stat.Thresholds.DefaultColor = tones[noData.Tone].hex
	for _, l := range p.levels() {
		stat.Thresholds.Steps = append(stat.Thresholds.Steps, threshold{Value: l.From, Color: tones[l.Tone].hex})
		if l.Text != "" {
			mapping := persesMapping{Value: fmt.Sprint(l.From)}
			mapping.Result.Value = l.Text
			stat.Mappings = append(stat.Mappings, kinded[persesMapping]{"Value", mapping})
		}
	}
	return stat
}

func newPersesTable(p boardPanel, format persesFormat) persesTable {
	table := persesTable{Density: "compact", ColumnSettings: []persesColumn{{Name: "timestamp", Hide: true}}}
	for _, label := range p.Columns {
		column := persesColumn{Name: label, Header: labelHeading(label), EnableSorting: true}
		// Perses gives a column without a width at least 150 pixels, and cuts off what then does not fit.
		switch {
		case label == "alertname":
			column.Width = 320
		case label == "severity", len(p.Columns) > p.Span/2:
			column.Width = 105
		}
		if label == "severity" {
			for _, severity := range []tone{"warning", "critical"} {
				condition := kinded[persesValue]{"Value", persesValue{string(severity)}}
				table.CellSettings = append(table.CellSettings, persesCell{condition, tones[severity].hex})
			}
		}
		table.ColumnSettings = append(table.ColumnSettings, column)
	}
	for i, query := range p.Queries {
		column := persesColumn{Name: "value", Header: p.valueHeading(query), Format: format, EnableSorting: true}
		column.Width = 50 + 7*len(column.Header)
		if len(p.Queries) > 1 {
			column.Name, table.Transforms = fmt.Sprint("value #", i+1), []kinded[struct{}]{{Kind: "MergeSeries"}}
		}
		if i == 0 {
			column.Sort = "desc"
		}
		table.ColumnSettings = append(table.ColumnSettings, column)
	}
	return table
}
