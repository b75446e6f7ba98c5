package fault

import (
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out, as Go does, whatever in the text could break a line, move a cursor or reorder what is shown.
// Escaping twice changes nothing more.
func Escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}
