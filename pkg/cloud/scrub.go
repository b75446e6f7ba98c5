package cloud

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// echoLength is the shortest run of letters and digits that counts as an echo of a secret.
	echoLength = 8
	// User data holds ordinary words too. A run that it shares with a message is a coincidence if it has fewer
	// than unknownLength letters outside the API's vocabulary, and fewer than phraseLength in all.
	unknownLength, phraseLength = 3, 24

	maxMessageLength = 300
	withheld         = "[withheld]"
)

var (
	// encodedRun catches an echo in an encoding that no comparison would recognise.
	encodedRun = regexp.MustCompile(`[A-Za-z0-9+/=]{32,}`)
	// dataURL is how Ignition embeds a file.
	dataURL = regexp.MustCompile(`base64,([A-Za-z0-9+/]+)`)
)

// secrecy is what a call sent that an error must not echo.
type secrecy struct {
	token, userData string
	// body is the whole request. All of it but the user data is public.
	body any
}

// scrubber removes from an API message whatever it quotes of a request's secrets. It compares letters
// and digits only, so that an echo is found however it was quoted, escaped or cut.
type scrubber struct {
	// token and userData hold the letters of each form in which these may be echoed.
	token, userData []string
	// public holds the request's other keys and values.
	public []string
}

func newScrubber(sent secrecy) scrubber {
	s := scrubber{token: formsOf(sent.token), userData: formsOf(sent.userData)}
	for _, embedded := range dataURL.FindAllStringSubmatch(sent.userData, -1) {
		file, _ := base64.RawStdEncoding.DecodeString(embedded[1]) // What could be decoded will do.
		if letters := lettersOf(string(file)); len(letters) >= echoLength {
			s.userData = append(s.userData, letters)
		}
	}
	if request, ok := sent.body.(ServerRequest); ok {
		request.UserData = ""
		encoded, _ := json.Marshal(request) // It has just been sent.
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if text, ok := token.(string); ok && text != "" {
				s.public = append(s.public, text)
			}
		}
	}
	return s
}

// formsOf returns a secret as it is, unescaped, and in base64, which has a form for each of three alignments.
func formsOf(secret string) []string {
	if lettersOf(secret) == "" {
		return nil
	}
	forms := slices.Compact([]string{lettersOf(secret), lettersOf(unescape(secret))})
	for skipped := range min(3, len(secret)-echoLength+1) {
		forms = append(forms, lettersOf(base64.StdEncoding.EncodeToString([]byte(secret[skipped:]))))
	}
	return forms
}

// scrub masks the message from the first echo on. Where a quotation ends cannot be told, so only public
// words at the very end show again.
func (s scrubber) scrub(message string) string {
	message = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, message)
	// Looking past the limit finds an echo that straddles it.
	window := message[:min(len(message), 2*maxMessageLength)]
	origins := originsOf(window, s.public)
	if echoes := s.echoes(window, origins); len(echoes) > 0 {
		masked := echoes[0]
		for _, echo := range echoes {
			masked = span{min(masked.start, echo.start), max(masked.end, echo.end)}
		}
		ending := ""
		if len(window) == len(message) {
			ending = publicEnding(window[masked.end:], origins[masked.end:])
		}
		message = message[:afterPublicWord(origins, masked.start)] + withheld + ending
	}
	if len(message) > maxMessageLength {
		return strings.ToValidUTF8(message[:maxMessageLength], "") + "..."
	}
	return message
}

// span is a range of bytes.
type span struct{ start, end int }

func (s scrubber) echoes(message string, origins []origin) (echoes []span) {
	for _, run := range encodedRun.FindAllStringIndex(message, -1) {
		// A long path has no digit.
		if strings.ContainsAny(message[run[0]:run[1]], "0123456789") &&
			slices.Contains(origins[run[0]:run[1]], unknown) {
			echoes = append(echoes, span{run[0], run[1]})
		}
	}
	for _, text := range []spelling{spell(message, nil), spell(message, escapes)} {
		for _, run := range sharedRuns(text.letters, s.token) {
			echoes = append(echoes, text.source(run))
		}
		for _, run := range sharedRuns(text.letters, s.userData) {
			if !coincidence(text.sources[run.start:run.end], origins) {
				echoes = append(echoes, text.source(run))
			}
		}
	}
	return echoes
}

// sharedRuns returns the stretches of letters that overlapping pieces of the secret cover.
func sharedRuns(letters string, forms []string) (runs []span) {
	for i := range len(letters) {
		for _, form := range forms {
			end := i + min(echoLength, len(form))
			if form == "" || end > len(letters) || !strings.Contains(form, letters[i:end]) {
				continue
			}
			if last := len(runs) - 1; last >= 0 && i < runs[last].end {
				runs[last].end = max(runs[last].end, end)
			} else {
				runs = append(runs, span{i, end})
			}
			break
		}
	}
	return runs
}

func coincidence(letters []span, origins []origin) bool {
	count := map[origin]int{}
	for _, letter := range letters {
		count[origins[letter.end-1]]++
	}
	return count[unknown] < unknownLength && count[unknown]+count[vocabulary] < phraseLength
}

// afterPublicWord keeps a word whole whose last letters happen to precede the secret too.
func afterPublicWord(origins []origin, at int) int {
	for at > 0 && at < len(origins) && origins[at].public() && origins[at-1].public() {
		at++
	}
	return at
}

// publicEnding returns the last words of a text, as far back as all are public.
func publicEnding(text string, origins []origin) string {
	start := len(text)
	for i := len(text) - 1; i >= 0 && origins[i] != unknown; i-- {
		if text[i] == ' ' && i+1 < len(text) && origins[i+1].public() {
			start = i
		}
	}
	return text[start:]
}
