package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// mostCosts is how many of the dearest sets are listed.
const mostCosts = 8

// table is shared by the text and the page. A cell without text has nothing to say, or no data.
type table struct {
	Title, Note string
	Heads       []cell
	Rows        [][]cell
}

type cell struct {
	Text, Tone string
	Number     bool
}

func numberCell(text string) cell {
	if text == noDataText {
		text = ""
	}
	return cell{Text: text, Number: true}
}

// tables leaves out those without rows.
func (r *Report) tables() []table {
	var tables []table
	for _, t := range []table{r.clusterTable(), r.alertTable(), r.costTable()} {
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

func (a Answers) readyShare() Figure { return 100 * a.MachinesByOutcome["ready"] / a.decided() }

// percent never rounds a failure away.
func percent(share Figure) string {
	if share < 100 {
		share = min(share, 99.9)
	}
	return share.in("%")
}

// clusterTable has a row for each cluster and a fixed number of columns, so that it fits for any fleet.
func (r *Report) clusterTable() table {
	t := table{Title: "Clusters", Heads: []cell{
		{Text: "Cluster"}, {Text: "Trouble"}, numberCell("Machines"), numberCell("Success"), numberCell("p90"),
		numberCell("Remediated"), numberCell("Alerts"),
	}}
	t.Note = "Success is the share of new Machines that became Ready; nine in ten of those took at most p90. " +
		"A dash means no data, or no new Machine."
	if len(r.Clusters) < 2 {
		return t
	}
	priced := r.Fleet.Spent != nil
	if priced {
		t.Heads = append(t.Heads, numberCell("Cost"))
	}
	for _, s := range r.standings() {
		a := s.Answers
		row := []cell{
			{Text: s.Name}, {Text: s.text, Tone: s.tone}, numberCell(a.Machines.String()),
			numberCell(percent(a.readyShare())), numberCell(minutes(a.P90SecondsToReady)),
			numberCell(a.Remediations.String()), numberCell(a.AlertEpisodes.String()),
		}
		if priced {
			row = append(row, numberCell(amounts(a.Spent)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (r *Report) alertTable() table {
	t := table{Title: "Alert history", Heads: []cell{
		{Text: "Alert"}, {Text: "At the end"}, numberCell("Times"), numberCell("For"), {Text: alertContext},
	}}
	for _, a := range r.Alerts {
		state := cell{Text: "over", Tone: toneUnknown}
		if a.Firing {
			state = cell{Text: "firing", Tone: string(a.Severity)}
		}
		length := "moments"
		if a.Hours > 0 {
			length = spoken(a.duration())
		}
		t.Rows = append(t.Rows, []cell{
			{Text: a.Name}, state, numberCell(strconv.Itoa(a.Episodes)), numberCell(length), {Text: r.context(a)},
		})
	}
	return t
}

// alertContext heads a column of prose, which the text puts below its row.
const alertContext = "Circumstances"

func (r *Report) context(a Alert) string {
	var sentences, with []string
	if len(r.Clusters) > 1 && len(a.Clusters) > 0 {
		sentences = append(sentences, "In "+some(a.Clusters, 2)+".")
	}
	for _, c := range a.BeganWith {
		if a.Episodes > 1 {
			c.Event += fmt.Sprintf(" (%d of %d times)", c.Episodes, a.Episodes)
		}
		with = append(with, c.Event)
	}
	if len(with) > 0 {
		sentences = append(sentences, "Began with "+strings.Join(with, " and ")+".")
	}
	return strings.Join(sentences, " ")
}

func (r *Report) costTable() table {
	t := table{Title: "Costliest sets", Heads: []cell{
		{Text: "MachineSet"}, {Text: "Cluster"}, numberCell("Cost"), numberCell("Share"),
	}}
	for _, c := range r.Costs[:min(len(r.Costs), mostCosts)] {
		t.Rows = append(t.Rows, []cell{
			{Text: cmp.Or(c.MachineSet, "(no set)")}, {Text: c.Cluster}, numberCell(money(c.Currency, c.Amount)),
			numberCell((100 * c.Amount / r.Fleet.Spent[c.Currency]).in("%")),
		})
	}
	return t
}
