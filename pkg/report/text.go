package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

const (
	textWidth = 100
	indent    = "  "
)

// WriteText writes the report for a terminal, trouble first.
func (r *Report) WriteText(w io.Writer) error { return (&text{Report: r}).write(w) }

// WriteDetailedText is [Report.WriteText] with every finding, its query, and the answers of each cluster.
func (r *Report) WriteDetailedText(w io.Writer) error {
	return (&text{Report: r, details: true}).write(w)
}

type text struct {
	*Report
	details bool
	out     strings.Builder
}

func (t *text) write(w io.Writer) error {
	console.Println(&t.out, "Machine report on %s: %s", console.Count(len(t.Clusters), "cluster"), t.period())
	for _, unread := range t.Unread {
		console.Println(&t.out, "Not read: %s", unread)
	}
	verdict := t.verdict()
	t.out.WriteString("\n")
	t.paragraph("", verdict.Headline+" "+verdict.Detail)

	trouble, notes := t.topics()
	t.writeTopics("Trouble", trouble)
	for _, table := range t.tables() {
		t.writeTable(table)
	}
	t.writeQuestions()
	t.writeTopics("Notes", notes)
	if len(t.Caveats) > 0 {
		t.heading("Limits of the data")
	}
	for _, caveat := range t.Caveats {
		t.paragraph(indent+"- ", caveat)
	}
	if !t.details && (len(t.Findings) > 0 || len(t.Clusters) > 1) {
		t.out.WriteString("\n--details adds every finding, its query, and the answers of each cluster.\n")
	}
	_, err := io.WriteString(w, t.out.String())
	return err
}

func (t *text) heading(title string) { fmt.Fprintf(&t.out, "\n%s\n", strings.ToUpper(title)) }

// paragraph wraps the words to the right of the lead.
func (t *text) paragraph(lead, words string) {
	width := utf8.RuneCountInString(lead)
	wrapped := wordwrap.WrapString(strings.TrimSpace(console.Line(words)), uint(max(textWidth-width, textWidth/4)))
	fmt.Fprintln(&t.out, lead+strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", width)))
}

func (t *text) writeTopics(title string, topics []topic) {
	if len(topics) > 0 {
		t.heading(title)
	}
	for i, topic := range topics {
		if i > 0 {
			t.out.WriteString("\n")
		}
		t.paragraph(fmt.Sprintf("%s[%s] ", indent, topic.Severity), topic.Title)
		t.writeFindings(topic)
		if topic.Advice != "" {
			t.paragraph(indent+indent+"> ", topic.Advice)
		}
	}
}

func (t *text) writeFindings(topic topic) {
	shown, folded := t.items(topic), []item(nil)
	if !t.details {
		shown, folded = fold(shown, mostShown-1)
	}
	for i, item := range shown {
		t.paragraph(indent+indent+"- ", strings.TrimPrefix(item.Subject+": "+item.Text, ": "))
		if t.details {
			for query := range strings.SplitSeq(topic.Findings[i].Query, "\n") {
				console.Println(&t.out, "%sQuery: %s", strings.Repeat(indent, 3), query)
			}
		}
	}
	if len(folded) > 0 {
		t.paragraph(indent+indent+"- ", remainder(folded))
	}
}

func (t *text) writeTable(table table) {
	t.heading(table.Title)
	columns := len(table.Heads)
	if table.Heads[columns-1].Text == alertContext {
		columns--
	}
	var rows [][]string
	for _, row := range append([][]cell{table.Heads}, table.Rows...) {
		var texts []string
		for _, c := range row[:columns] {
			texts = append(texts, c.Text)
		}
		rows = append(rows, texts)
	}
	var aligned strings.Builder
	console.Table(&aligned, indent, rows)
	for i, line := range slices.Collect(strings.Lines(aligned.String())) {
		t.out.WriteString(line)
		if i > 0 && columns < len(table.Heads) && table.Rows[i-1][columns].Text != "" {
			t.paragraph(indent+indent, table.Rows[i-1][columns].Text)
		}
	}
	if table.Note != "" {
		t.out.WriteString("\n")
		t.paragraph(indent, table.Note)
	}
}

func (t *text) writeQuestions() {
	t.heading("Questions")
	width := 0
	for _, q := range t.questions() {
		width = max(width, len(indent+q.text+indent))
	}
	for _, q := range t.questions() {
		t.writeReply(indent, width, t.overall(q))
		if t.details {
			for _, reply := range t.byCluster(q) {
				t.writeReply(indent+indent+indent, width, reply)
			}
		}
	}
	if slices.ContainsFunc(t.questions(), func(q question) bool { return t.partial(q.figure) != "" }) {
		t.out.WriteString("\n")
		t.paragraph(indent, "Square brackets say how many of the clusters have data for an answer.")
	}
}

func (t *text) writeReply(margin string, width int, r reply) {
	if r.Detail != "" {
		r.Headline += " (" + r.Detail + ")"
	}
	if r.Partial != "" {
		r.Headline += " [" + r.Partial + "]"
	}
	t.paragraph(fmt.Sprintf("%-*s", width, margin+console.Line(r.Subject)+" "), r.Headline)
}
