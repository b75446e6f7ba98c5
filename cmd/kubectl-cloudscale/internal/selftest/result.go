package selftest

import (
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Result is the outcome of a run. It holds no secret, and nothing of the project but what self-tests created.
type Result struct {
	Run       string    `json:"run"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	Size      Size      `json:"size"`
	// Stopped says why the measurements ended early.
	Stopped string         `json:"stopped,omitempty"`
	Checks  []Check        `json:"assumptions"`
	Flags   []Flag         `json:"flags"`
	Creates []CreateRecord `json:"creates"`

	Removed   int        `json:"removed"`
	Remaining []Resource `json:"remaining"`
	// CleanupError says why it could not be confirmed that everything is gone.
	CleanupError string `json:"cleanupError,omitempty"`
}

// Verdict says whether an assumption held.
type Verdict string

// The verdicts.
const (
	Held       Verdict = "held"
	NotHeld    Verdict = "not held"
	NotChecked Verdict = "not checked"
)

// Check is one assumption and the evidence for its verdict.
type Check struct {
	ID         string  `json:"id"`
	Assumption string  `json:"assumption"`
	Verdict    Verdict `json:"verdict"`
	Detail     string  `json:"detail"`
	// Optional marks an assumption that the provider works without.
	Optional bool `json:"optional,omitempty"`
}

// Flag is a flag of the provider whose default does not suit this cloud.
type Flag struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
}

// CreateRecord is the raw measurement of one create.
type CreateRecord struct {
	Kind    Kind      `json:"kind"`
	Name    string    `json:"name"`
	Purpose string    `json:"purpose"`
	UUID    string    `json:"uuid,omitempty"`
	SentAt  time.Time `json:"sentAt"`
	// Both durations count from SentAt. The second is absent for what no list showed, and for all but servers.
	AnswerSeconds float64  `json:"answerSeconds"`
	ListedSeconds *float64 `json:"listedSeconds,omitempty"`
	// Status, Error and Class describe a failure. Status is absent if no answer came.
	Status int         `json:"status,omitempty"`
	Error  string      `json:"error,omitempty"`
	Class  fault.Class `json:"class,omitempty"`
}

// Count returns how many checks have the verdict.
func (r *Result) Count(verdict Verdict) (count int) {
	for _, check := range r.Checks {
		if check.Verdict == verdict {
			count++
		}
	}
	return count
}

// NeedsAction reports whether there is a flag to set, or an assumption failed that the provider relies on.
func (r *Result) NeedsAction() bool { return r.relied(NotHeld) || len(r.Flags) > 0 }

// Incomplete reports whether an assumption that the provider relies on was not checked.
func (r *Result) Incomplete() bool { return r.relied(NotChecked) }

func (r *Result) relied(verdict Verdict) bool {
	return slices.ContainsFunc(r.Checks, func(check Check) bool { return check.Verdict == verdict && !check.Optional })
}

// Clean reports whether everything is known to be gone.
func (r *Result) Clean() bool { return r.CleanupError == "" }

func (o observations) records() []CreateRecord {
	records := []CreateRecord{}
	for _, c := range o.creates {
		record := CreateRecord{
			Kind: c.kind, Name: c.name, Purpose: string(c.purpose), UUID: c.uuid, SentAt: c.sentAt.UTC(),
			AnswerSeconds: c.took().Round(time.Millisecond).Seconds(),
			Status:        statusOf(c.err), Error: textOf(c.err), Class: fault.ClassOf(c.err),
		}
		if c.kind == server && c.listed() {
			record.ListedSeconds = new(c.listedAfter().Round(time.Millisecond).Seconds())
		}
		records = append(records, record)
	}
	return records
}

// short writes a duration as a person would, and as a flag accepts it: 3m, 1m20s, 4.2s, 35ms.
func short(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return strings.Replace(d.Round(time.Second).String(), "m0s", "m", 1)
	}
}
