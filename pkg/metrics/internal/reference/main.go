// Command reference writes the metrics reference to the file that it is given.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

const introduction = `<!-- Generated from pkg/metrics by "go generate ./pkg/metrics". -->
# Metrics reference

Each heading is a feature gate: ` + "`-feature-gates=InventoryMetrics=false`" + ` switches that family off. Only the leader reports
gauges, unless the text says otherwise. See also the [stability levels](compatibility.md#promises) and the
[error classes](conditions.md#error-classes).
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: reference FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(page(metrics.Definitions())), 0o644); err != nil {
		log.Fatal(err)
	}
}

func page(definitions []metrics.Definition) string {
	var text strings.Builder
	text.WriteString(introduction)
	for i, d := range definitions {
		if i == 0 || d.Family != definitions[i-1].Family {
			fmt.Fprintf(&text, "\n## %s\n\n%s\n\n", d.Family.Gate, d.Family.Summary)
		}
		stability := string(d.Stability)
		if gone := d.Deprecation; gone.Stage != "" {
			stability += fmt.Sprintf(", deprecated since %s (%s): use %s", gone.Since, gone.Stage, gone.Instead)
		}
		labels := ""
		if len(d.Labels) > 0 {
			labels = "{" + strings.Join(d.Labels, ",") + "}"
		}
		fmt.Fprintf(&text, "- `%s%s` (%s, %s): %s\n", d.Name, labels, d.Type, stability, d.Help)
	}
	return text.String()
}
