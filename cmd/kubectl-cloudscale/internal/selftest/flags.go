package selftest

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The provider's defaults.
const (
	defaultCreateTimeout = 3 * time.Minute
	defaultSettleWindow  = 5 * time.Minute
	defaultReadTimeout   = 30 * time.Second
	defaultWriteTimeout  = 2 * time.Minute
	// startingConcurrency is how many creates the provider has in flight until it sees them run in parallel.
	startingConcurrency = 2
)

// headroom is how many times the slowest measurement a limit should be: one run sees the cloud at one moment.
const headroom = 2

// byDuration returns the creates that have a duration, the quickest first.
func byDuration(creates []create) []create {
	return slices.SortedFunc(slices.Values(where(creates, hasDuration)), func(a, b create) int {
		return cmp.Compare(a.took(), b.took())
	})
}

// likeTheProvider leaves out the creates that queued behind more others than the provider would send.
func (o observations) likeTheProvider() []create {
	together := byDuration(sentFor(o.creates, burst))
	if verdict, _ := o.parallelCreates(); verdict == NotHeld {
		together = together[:startingConcurrency]
	}
	return append(sentFor(o.creates, alone), together...)
}

// flags recommends a value only where the default leaves less than the headroom.
func (o observations) flags() []Flag {
	flags := []Flag{}
	raise := func(name string, byDefault, needed time.Duration, reason string, args ...any) time.Duration {
		if needed <= byDefault {
			return byDefault
		}
		value := (needed + time.Minute - 1).Truncate(time.Minute)
		reason = fmt.Sprintf(reason, args...) + " The default is " + short(byDefault) + "."
		flags = append(flags, Flag{Name: name, Value: short(value), Reason: reason})
		return value
	}

	creates := o.likeTheProvider()
	took := longest(where(creates, hasDuration), create.took)
	timeout := raise("-create-timeout", defaultCreateTimeout, headroom*took, "A create took %s.", short(took))

	lag := longest(where(creates, func(c create) bool { return c.accepted() || c.listed() }), missedAfter)
	if afterTimeout := timeout + defaultSettleWindow - defaultCreateTimeout; afterTimeout > headroom*lag {
		raise("-create-settle-window", defaultSettleWindow, afterTimeout, "It must be longer than -create-timeout.")
	} else {
		raise("-create-settle-window", defaultSettleWindow, headroom*lag, "Lists lacked a server for %s.", short(lag))
	}
	raise("-cloud-read-timeout", defaultReadTimeout, headroom*o.reads.took, "A read took %s.", short(o.reads.took))
	raise("-cloud-write-timeout", defaultWriteTimeout, headroom*o.writes.took, "A write took %s.", short(o.writes.took))
	return flags
}
