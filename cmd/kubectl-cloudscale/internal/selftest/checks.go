package selftest

import (
	"fmt"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const notReached = "The run ended before this."

// observations are all that a run saw. Verdicts and flags follow from them alone.
type observations struct {
	creates       []create
	reads, writes slowest
}

func (o observations) checks() []Check {
	var checks []Check
	add := func(id, assumption string, judge func() (Verdict, string)) {
		verdict, detail := judge()
		checks = append(checks, Check{ID: id, Assumption: assumption, Verdict: verdict, Detail: detail})
	}
	add("token-writes", "The token can write", o.tokenWrites)
	add("create-time", "A create is answered within "+short(defaultCreateTimeout), o.createTime)
	add("parallel-creates", "Creates run in parallel", o.parallelCreates)
	checks[len(checks)-1].Optional = true
	add("list-lag", "Lists show a new server within "+short(defaultSettleWindow), o.listLag)
	add(string(badName), "A bad name is refused", o.refusalOf(badName))
	add(string(badImage), "A bad image is refused", o.refusalOf(badImage))
	add(string(fullGroup), "A fifth server in a group is refused", o.refusalOf(fullGroup))
	add("refusal-creates-nothing", "A refused create leaves no server", o.refusalsCreateNothing)
	add("read-time", "A read is answered within "+short(defaultReadTimeout), o.reads.within(defaultReadTimeout))
	add("write-time", "Any other write is answered within "+short(defaultWriteTimeout),
		o.writes.within(defaultWriteTimeout))
	return checks
}

// answer quotes a failure, with the class that the provider would give it.
func answer(c create) string { return fmt.Sprintf("%s (class %s)", c.err, fault.ClassOf(c.err)) }

func (o observations) tokenWrites() (Verdict, string) {
	if len(o.creates) == 0 {
		return NotChecked, notReached
	}
	switch first := o.creates[0]; {
	case first.accepted():
		return Held, "It created a network."
	case fault.Is(first.err, fault.Credentials):
		return NotHeld, answer(first)
	default:
		return NotChecked, answer(first)
	}
}

func (o observations) createTime() (Verdict, string) {
	timed := where(o.likeTheProvider(), hasDuration)
	if len(timed) == 0 {
		return NotChecked, "No server was created with an answer to time."
	}
	took := longest(timed, create.took)
	detail := fmt.Sprintf("The slowest of %d took %s.", len(timed), short(took))
	if slices.ContainsFunc(timed, create.lost) {
		return NotHeld, fmt.Sprintf("A create had no answer after %s.", short(took))
	}
	return heldIf(took <= defaultCreateTimeout), detail
}

func hasDuration(c create) bool { return c.accepted() || timedOut(c.err) }

func (o observations) parallelCreates() (Verdict, string) {
	// Below this, the network's own jitter outweighs the cloud's work.
	const shortestTelling = 500 * time.Millisecond
	singles, together := byDuration(sentFor(o.creates, alone)), byDuration(sentFor(o.creates, burst))
	failed := where(sentFor(o.creates, burst), func(c create) bool { return !c.accepted() })
	switch {
	case len(failed) > 0:
		return NotChecked, "One of the creates that were sent together failed: " + answer(failed[0])
	case len(together) == 0:
		return NotChecked, notReached
	case len(singles) == 0:
		return NotChecked, "No single create was timed to compare with."
	}
	usual, all := singles[len(singles)/2].took(), longest(together, create.took)
	detail := fmt.Sprintf("One alone took %s, and %d at once took %s.", short(usual), len(together), short(all))
	switch {
	case usual < shortestTelling:
		return NotChecked, detail + " That is too quick to tell."
	case all < usual*3/2:
		return Held, detail
	case all > longest(singles, create.took)*3/2:
		return NotHeld, detail + " The provider notices this by itself, and needs no flag."
	default:
		return NotChecked, detail + " The single creates varied too much to tell."
	}
}

func (o observations) listLag() (Verdict, string) {
	created := where(o.likeTheProvider(), func(c create) bool { return c.accepted() || c.listed() })
	listed := where(created, create.listed)
	// A slow or failing list makes a server look late, so only a list that lacked it counts against the cloud.
	missed, shown := longest(created, missedAfter), longest(listed, create.listedAfter)
	unlisted := where(o.creates, func(c create) bool { return c.kind == server && c.accepted() && !c.listed() })
	switch {
	case missed > defaultSettleWindow:
		return NotHeld, fmt.Sprintf("A list still lacked a server %s after its create was sent.", short(missed))
	case len(created) == 0:
		return NotChecked, "No server was created."
	case len(unlisted) > 0:
		return NotChecked, fmt.Sprintf("The run ended before a list showed %s.", console.Count(len(unlisted), "server"))
	case shown > defaultSettleWindow:
		return NotChecked, "Lists failed or were too slow to tell."
	}
	afterAnswer := longest(where(listed, create.accepted), func(c create) time.Duration {
		return c.listedAt.Sub(c.answeredAt)
	})
	return Held, fmt.Sprintf("Each showed at most %s after its create was sent, and %s after the answer.",
		short(shown), short(afterAnswer))
}

func missedAfter(c create) time.Duration { return max(c.missedAt.Sub(c.sentAt), 0) }

func (o observations) refusalOf(why purpose) func() (Verdict, string) {
	return func() (Verdict, string) {
		i := slices.IndexFunc(o.creates, func(c create) bool { return c.purpose == why })
		if i < 0 {
			return NotChecked, notReached
		}
		switch probe := o.creates[i]; {
		case probe.accepted():
			return NotHeld, "The API accepted it, and created server " + probe.uuid + "."
		case probe.listed():
			return NotHeld, "The server was created, although the answer was: " + answer(probe)
		case !probe.refused() || fault.Is(probe.err, fault.Throttled):
			return NotChecked, "The API gave no verdict on it: " + answer(probe)
		case !slices.ContainsFunc(o.creates[i+1:], create.accepted):
			return NotChecked, "No sound create succeeded after it, so the cause may be another: " + answer(probe)
		// The provider tells a full group from a list, so that may sound like a quota.
		case fault.Is(probe.err, fault.Credentials), fault.Is(probe.err, fault.Quota) && why != fullGroup:
			return NotHeld, "It is refused, but the provider would report the wrong cause: " + answer(probe)
		default:
			return Held, answer(probe)
		}
	}
}

func (o observations) refusalsCreateNothing() (Verdict, string) {
	confirmed := 0
	for i, c := range o.creates {
		if c.kind != server || !c.refused() {
			continue
		}
		if c.listed() {
			return NotHeld, fmt.Sprintf("Server %s showed in a list, although the answer was: %s", c.name, answer(c))
		}
		// A list that shows a later server has had the time to show this one.
		if slices.ContainsFunc(o.creates[i+1:], create.listed) {
			confirmed++
		}
	}
	if confirmed == 0 {
		return NotChecked, "No refusal was followed by a server that lists showed."
	}
	return Held, fmt.Sprintf("Lists showed later servers, and none for %s.", console.Count(confirmed, "refusal"))
}

func (s slowest) within(limit time.Duration) func() (Verdict, string) {
	return func() (Verdict, string) {
		if s.calls == 0 {
			return NotChecked, "None succeeded."
		}
		return heldIf(s.took < limit), fmt.Sprintf("The slowest of %d took %s.", s.calls, short(s.took))
	}
}

func heldIf(held bool) Verdict {
	if held {
		return Held
	}
	return NotHeld
}
