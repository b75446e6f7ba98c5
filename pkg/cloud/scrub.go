package cloud

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	// echoLength is the shortest run of letters and digits that counts as an echo of a secret.
	echoLength       = 8
	maxMessageLength = 300
	withheld         = "[withheld]"
)

// encodedRun catches an echo that the API encoded, which no comparison would recognise.
var encodedRun = regexp.MustCompile(`[A-Za-z0-9+/=]{32,}`)

// scrubber removes from an API message whatever it quotes of a request's secrets. It compares letters
// and digits only, so that an echo is found however it was quoted, escaped or cut.
type scrubber struct{ secrets []string }

func newScrubber(secrets ...string) scrubber {
	var s scrubber
	for _, secret := range secrets {
		if letters, _ := lettersOf(secret); letters != "" {
			s.secrets = append(s.secrets, letters)
		}
	}
	return s
}

// scrub cuts the message at the first echo: where a quotation ends cannot be told.
func (s scrubber) scrub(message string) string {
	message = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, message)
	end := len(message)
	// Looking past the limit finds an echo that straddles it.
	window := message[:min(end, 2*maxMessageLength)]
	if run := encodedRun.FindStringIndex(window); run != nil {
		end = run[0]
	}
	letters, offsets := lettersOf(window)
	for _, secret := range s.secrets {
		length := min(echoLength, len(secret))
		for i := 0; i+length <= len(letters) && offsets[i] < end; i++ {
			if strings.Contains(secret, letters[i:i+length]) {
				end = offsets[i]
			}
		}
	}
	switch {
	case end > maxMessageLength:
		return strings.ToValidUTF8(message[:maxMessageLength], "") + "..."
	case end < len(message):
		return message[:end] + withheld
	default:
		return message
	}
}

// lettersOf returns the letters and digits of text in lower case, and for each byte where it came from.
func lettersOf(text string) (string, []int) {
	var (
		letters strings.Builder
		offsets []int
	)
	for offset, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			written, _ := letters.WriteRune(unicode.ToLower(r))
			for range written {
				offsets = append(offsets, offset)
			}
		}
	}
	return letters.String(), offsets
}
