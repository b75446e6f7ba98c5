package providerspec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxProblemsLength leaves room for a prefix within the 1,024 bytes of an Event.
	maxProblemsLength = 800
	maxQuotedLength   = 60
)

// Problem is one fault in a providerSpec.
type Problem struct {
	// Field is the path below spec.providerSpec.value, such as
	// interfaces[0].networkUUID. It is empty for a fault of the whole value.
	Field string `json:"field,omitempty"`
	// Message says what is wrong.
	Message string `json:"message"`
	// Suggestion says how to fix it, where that is known.
	Suggestion string `json:"suggestion,omitempty"`
}

// String returns the problem as one line.
func (p Problem) String() string {
	text := cmp.Or(p.Field, "providerSpec") + ": " + p.Message
	if p.Suggestion != "" {
		text += " (" + p.Suggestion + ")"
	}
	return text
}

// Problems is a list of faults.
type Problems []Problem

// String returns one line of at most 800 bytes, the same for the same problems
// in any order, so that writing it to a status does not wake a controller.
func (ps Problems) String() string {
	const roomForRest = len("; and 1000000 more")
	var text strings.Builder
	for i, p := range ps.sorted() {
		line := clip(p.String(), maxProblemsLength-roomForRest)
		if i > 0 {
			line = "; " + line
		}
		if text.Len()+len(line) > maxProblemsLength-roomForRest {
			fmt.Fprintf(&text, "; and %d more", len(ps)-i)
			break
		}
		text.WriteString(line)
	}
	return text.String()
}

func (ps Problems) sorted() Problems {
	return slices.SortedFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Suggestion, b.Suggestion))
	})
}

// quote makes a user's text safe to put in a message.
func quote(text string) string {
	return strconv.Quote(clip(text, maxQuotedLength))
}

func clip(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
