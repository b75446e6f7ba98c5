package monitoring

//go:generate go run ./generate

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// StockArea holds the alerts that OpenShift ships under the same names.
const StockArea = "stock"

//go:embed rules/*.yaml dashboard
var sources embed.FS

// Rule is an alerting or a recording rule.
type Rule struct {
	Alert       string            `json:"alert,omitempty"`
	Record      string            `json:"record,omitempty"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`

	KeepFiringFor string `json:"keep_firing_for,omitempty"`
}

// Group is a rule group.
type Group struct {
	// Area is the name of the group's file, without .yaml.
	Area  string `json:"-"`
	Name  string `json:"name"`
	Rules []Rule `json:"rules"`
}

// RuleFile is what Prometheus reads, and the spec of a PrometheusRule.
type RuleFile struct {
	Groups []Group `json:"groups"`
}

// Groups returns the groups of every file in rules/, with the default settings.
func Groups() ([]Group, error) {
	s, err := loadSettings(nil)
	if err != nil {
		return nil, err
	}
	return s.groups()
}

// writtenGroups returns the groups as they are written, with their placeholders.
func writtenGroups() ([]Group, error) {
	var groups []Group
	err := readEach("rules", func(area string, file RuleFile) {
		for _, group := range file.Groups {
			group.Area = area
			groups = append(groups, group)
		}
	})
	return groups, err
}

// Select returns copies of the groups with only the rules to keep, and no group that is left empty.
func Select(groups []Group, keep func(Group, Rule) bool) []Group {
	var selected []Group
	for _, group := range groups {
		group.Rules = slices.DeleteFunc(slices.Clone(group.Rules), func(rule Rule) bool { return !keep(group, rule) })
		if len(group.Rules) > 0 {
			selected = append(selected, group)
		}
	}
	return selected
}

func readEach[T any](dir string, use func(name string, content T)) error {
	files, err := fs.Glob(sources, dir+"/*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := sources.ReadFile(file)
		if err != nil {
			return err
		}
		var content T
		if err := yaml.UnmarshalStrict(text, &content); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		use(strings.TrimSuffix(path.Base(file), ".yaml"), content)
	}
	return nil
}
