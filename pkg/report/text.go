package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

const (
	textWidth = 100
	indent    = "    "
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := &strings.Builder{}
	console.Println(out, "Machine report on %s: %s", console.Count(len(r.Clusters), "cluster"), r.period())
	for _, unread := range r.Unread {
		console.Println(out, "Not read: %s", unread)
	}

	fmt.Fprint(out, "\nFINDINGS\n")
	if len(r.Findings) == 0 {
		fmt.Fprint(out, "\nNone in the data that there is.\n")
	}
	for _, finding := range r.Findings {
		fmt.Fprintln(out)
		console.Println(out, "[%s] %s: %s", finding.Severity, strings.Join(finding.Clusters, ", "), finding.Title)
		paragraph(out, finding.Evidence+" "+finding.Advice)
		for query := range strings.SplitSeq(finding.Query, "\n") {
			console.Println(out, "%sQuery: %s", indent, query)
		}
	}

	fmt.Fprint(out, "\nQUESTIONS\n")
	for _, q := range r.questions() {
		fmt.Fprintf(out, "\n%s\n", q.text)
		var rows [][]string
		for _, reply := range r.replies(q) {
			if reply.Detail != "" {
				reply.Headline += " (" + reply.Detail + ")"
			}
			rows = append(rows, []string{reply.Subject, reply.Headline})
		}
		console.Table(out, indent, rows)
	}

	if len(r.Caveats) > 0 {
		fmt.Fprint(out, "\nLIMITS OF THE DATA\n\n")
	}
	for _, caveat := range r.Caveats {
		paragraph(out, caveat)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func paragraph(out io.Writer, text string) {
	for line := range strings.SplitSeq(wordwrap.WrapString(strings.TrimSpace(console.Line(text)), textWidth), "\n") {
		fmt.Fprintln(out, indent+line)
	}
}
