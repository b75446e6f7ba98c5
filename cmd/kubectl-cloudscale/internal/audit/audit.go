// Package audit finds in the cloud's audit log who deleted or stopped a server. The log names a server only inside
// free text, and names are reused, so it would rather say that it cannot tell than blame the wrong actor.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	maxPages  = 20
	timeLimit = 20 * time.Second
	retention = 90 * 24 * time.Hour
	// slack covers clocks that differ, and the time from a request to its effect.
	slack = 10 * time.Minute
)

// Change is what happened to a server.
type Change string

// The changes. Those of a server that still exists are spelt as its state is.
const (
	Deleted Change = "deleted"
	Stopped Change = "stopped"
	Paused  Change = "paused"
)

// Doubt is why the log cannot tell.
type Doubt string

// The doubts.
const (
	Forbidden      Doubt = "forbidden"
	Unreadable     Doubt = "unreadable"
	TooLong        Doubt = "too_long"
	NoRecord       Doubt = "no_record"
	OldRecord      Doubt = "old_record"
	AmbiguousName  Doubt = "ambiguous_name"
	UnknownWording Doubt = "unknown_wording"
)

// Question is a change to a server, and what is known of when it happened.
type Question struct {
	Change Change
	Server string
	// Created is about when the server was made.
	Created time.Time
	// LastAlive is the latest moment at which it is known to have run, and Noticed when the change was first seen.
	// Either may be zero.
	LastAlive, Noticed time.Time
	// Watched says that LastAlive was renewed for as long as the server ran.
	Watched bool
	// Namesakes are the project's other servers of that name.
	Namesakes []*cloud.Server
	Now       time.Time
}

// Finding has either a Record, or a Doubt.
type Finding struct {
	Change Change  `json:"change"`
	Record *Record `json:"record,omitempty"`
	Doubt  Doubt   `json:"doubt,omitempty"`
	// Detail puts the doubt into words, and Leads are the latest records that a person might judge better.
	Detail string   `json:"detail,omitempty"`
	Leads  []Record `json:"leads,omitempty"`
}

// Ask reads the log, within fixed bounds. A failure to do so is a doubt like any other.
func Ask(ctx context.Context, project *cloud.Project, q Question) *Finding {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	history, cutShort := q.read(ctx, project)
	finding := q.judge(history)
	if finding.Doubt == NoRecord && cutShort != nil {
		return cutShort
	}
	return finding
}

func (q Question) doubt(doubt Doubt, leads []entry, format string, args ...any) *Finding {
	const shownLeads = 3
	finding := &Finding{Change: q.Change, Doubt: doubt, Detail: fmt.Sprintf(format, args...)}
	for _, lead := range leads[max(len(leads)-shownLeads, 0):] {
		finding.Leads = append(finding.Leads, lead.Record)
	}
	return finding
}

// span is the time in which the change must have been asked for.
func (q Question) span() (start, end time.Time) {
	start = slices.MaxFunc([]time.Time{q.Created, q.LastAlive}, time.Time.Compare)
	end = q.Now
	if q.Noticed.After(start) {
		end = q.Noticed
	}
	return start.Add(-slack), end.Add(slack)
}

// read returns the records about the server's name, and the reason if they lack the span's beginning. The API
// pages from the oldest on, so it is asked for ever longer stretches back in time: what the bounds then leave out
// matters least.
func (q Question) read(ctx context.Context, project *cloud.Project) (history []entry, cutShort *Finding) {
	oldest, end := q.span()
	if expired := q.Now.Add(-retention); oldest.Before(expired) {
		oldest = expired
		cutShort = q.doubt(NoRecord, nil, "the audit log, which goes back %.0f days, has no such record",
			retention.Hours()/24)
	}
	for pages, length := maxPages, time.Hour; end.After(oldest); length *= 8 {
		start := end.Add(-min(length, end.Sub(oldest)))
		excerpt, err := project.ReadLog(ctx, start, end, pages)
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return history, q.doubt(TooLong, nil, "the audit log could not be read within %s", timeLimit)
		case fault.Is(err, fault.Credentials):
			return history, q.doubt(Forbidden, nil, "the token may not read the audit log")
		case err != nil:
			return history, q.doubt(Unreadable, nil, "the audit log could not be read: %v", err)
		case !excerpt.Complete:
			return history, q.doubt(TooLong, nil, "the audit log for the time in question is longer than the %d pages "+
				"that are read", maxPages)
		}
		history = append(entriesAbout(q.Server, excerpt.Records), history...)
		pages, end = pages-excerpt.Pages, start
	}
	return history, cutShort
}
