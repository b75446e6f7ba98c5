package main

import (
	"errors"
	"fmt"
	"strings"
)

// table is what one part of the benchmark found.
type table struct {
	rows   []row
	curves []curve
}

type row struct {
	work, result, target string
	missed               bool
}

func (t *table) note(work, format string, args ...any) {
	t.rows = append(t.rows, row{work: work, result: fmt.Sprintf(format, args...)})
}

// atMost adds a row whose value, formatted with the unit, has an upper bound.
func (t *table) atMost(work string, value, limit float64, unit string) {
	t.rows = append(t.rows, row{work, number(value) + unit, "at most " + number(limit) + unit, value > limit})
}

// fasterThanBaseline adds a row with the speed-up, if the baseline has run.
func (t *table) fasterThanBaseline(baselineSeconds, seconds, least float64) {
	if baselineSeconds == 0 {
		return
	}
	speedup := baselineSeconds / seconds
	t.rows = append(t.rows, row{
		fmt.Sprintf("… faster than the baseline's %.0f s by", baselineSeconds),
		fmt.Sprintf("%.1f×", speedup), "at least " + number(least) + "×", speedup < least,
	})
}

func number(value float64) string {
	if value >= 20 {
		return fmt.Sprintf("%.0f", value)
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", value), "0"), ".")
}

func (t *table) print() (err error) {
	fmt.Print("\n| Work | Result | Target |\n| --- | --- | --- |\n")
	for _, r := range t.rows {
		if r.missed {
			r.result += " **missed**"
			err = errors.New("a target was missed")
		}
		fmt.Printf("| %s | %s | %s |\n", r.work, r.result, r.target)
	}
	return err
}
