package audit

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// judge picks the change's record from those about the server's name, which are oldest first.
func (q Question) judge(history []entry) *Finding {
	history = q.sinceCreation(history)
	i := q.candidate(history)
	if i < 0 {
		return q.withoutCandidate(history)
	}
	found := history[i]
	switch {
	case q.nameWasShared(history, i):
		return q.doubt(AmbiguousName, history, "another server had the name %s too, and the audit log has only names",
			q.Server)
	case q.Change != Deleted && slices.ContainsFunc(history[i+1:], q.mayBeAStart):
		return q.doubt(UnknownWording, history[i:], "a later record, in unknown wording, may mean that it ran again")
	case q.Change != Deleted && !q.Watched && q.Noticed.Sub(found.At) > slack:
		// The guest may have ignored that request, and powered itself off much later.
		return q.doubt(OldRecord, history[i:i+1], "the only such record is from long before the change was noticed")
	}
	return &Finding{Change: q.Change, Record: &found.Record}
}

// sinceCreation drops the server's own creation, and all that concerned earlier servers of its name.
func (q Question) sinceCreation(history []entry) []entry {
	own, nearest := -1, slack
	for i, e := range history {
		if distance := e.At.Sub(q.Created).Abs(); e.meaning == created && distance < nearest {
			own, nearest = i, distance
		}
	}
	if own >= 0 {
		return history[own+1:]
	}
	return slices.DeleteFunc(history, func(e entry) bool { return e.At.Before(q.Created) })
}

// candidate returns the first deletion, as any other is of a later server, or the stop that no start has undone.
// It is -1 if there is none.
func (q Question) candidate(history []entry) int {
	if q.Change == Deleted {
		return slices.IndexFunc(history, func(e entry) bool { return e.meaning == Deleted })
	}
	for i, e := range slices.Backward(history) {
		if e.meaning == q.Change {
			return i
		}
		if e.meaning == started {
			break
		}
	}
	return -1
}

func (q Question) withoutCandidate(history []entry) *Finding {
	var unknown []entry
	for _, e := range history {
		if e.meaning == unrecognised {
			unknown = append(unknown, e)
		} else if e.meaning == started {
			unknown = nil
		}
	}
	if len(unknown) > 0 {
		return q.doubt(UnknownWording, unknown, "the audit log names the server only in wording that is unknown here")
	}
	hint := ""
	if q.Change == Stopped {
		hint = "; a guest that powers itself off may leave none"
	}
	start, _ := q.span()
	return q.doubt(NoRecord, nil, "the audit log has no such record of %s since %s%s",
		q.Server, start.Local().Format(time.DateTime+" MST"), hint)
}

// nameWasShared reports whether another server of the name existed at the time of the record.
func (q Question) nameWasShared(history []entry, i int) bool {
	// Positive if more servers came than went.
	balance := func(entries []entry) (servers int) {
		for _, e := range entries {
			if e.meaning == created {
				servers++
			} else if e.meaning == Deleted {
				servers--
			}
		}
		return servers
	}
	older := func(namesake *cloud.Server) bool { return !namesake.CreatedAt.After(history[i].At) }
	return balance(history[:i]) > 0 || balance(history[i+1:]) < 0 || slices.ContainsFunc(q.Namesakes, older)
}

var startWords = regexp.MustCompile(`(?i)start|boot|power|resum|unpaus|rescue`)

func (q Question) mayBeAStart(e entry) bool {
	return e.meaning == unrecognised && startWords.MatchString(e.Action+" "+strings.ReplaceAll(e.Message, q.Server, ""))
}
