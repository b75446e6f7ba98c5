package cloud

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapes matches one escaped character of JSON, Python, a URL or HTML, also if it was escaped twice.
var escapes = regexp.MustCompile(`\\+(u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[bfnrt])|%(25)*[[:xdigit:]]{2}|&#?\w{2,6};`)

// unescapeOne gives a space for a single byte of a longer character.
func unescapeOne(escape string) string {
	if escape[0] == '&' {
		return html.UnescapeString(escape)
	}
	digits := strings.TrimLeft(escape, `\`)[1:]
	if escape[0] == '%' {
		digits = digits[len(digits)-2:]
	}
	code, err := strconv.ParseUint(digits, 16, 16)
	if err != nil || len(digits) == 2 && code >= utf8.RuneSelf {
		return " "
	}
	return string(rune(code))
}

func unescape(text string) string { return escapes.ReplaceAllStringFunc(text, unescapeOne) }

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// lettersOf returns the letters and digits of text in lower case.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if isLetterOrDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// spelling is the letters of a text, and for each of their bytes where in the text it came from.
type spelling struct {
	letters string
	sources []span
}

// spell reads what the pattern matches as escapes. With none, it takes the text literally.
func spell(text string, pattern *regexp.Regexp) spelling {
	var escaped [][]int
	if pattern != nil {
		escaped = pattern.FindAllStringIndex(text, -1)
	}
	var spelt spelling
	for at := 0; at < len(text); {
		_, size := utf8.DecodeRuneInString(text[at:])
		character := text[at : at+size]
		if len(escaped) > 0 && escaped[0][0] == at {
			size, escaped = escaped[0][1]-at, escaped[1:]
			character = unescapeOne(text[at : at+size])
		}
		for spelt.letters += lettersOf(character); len(spelt.sources) < len(spelt.letters); {
			spelt.sources = append(spelt.sources, span{at, at + size})
		}
		at += size
	}
	return spelt
}

// source returns where in the text a run of its letters is.
func (s spelling) source(run span) span {
	return span{s.sources[run.start].start, s.sources[run.end-1].end}
}
