package cloud

import (
	"cmp"
	"crypto/sha256"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// shortestCredential keeps a value such as "1" from masking half of a message.
const shortestCredential = 4

// anyURL also finds a path with a query, and the URL that a redirect led to, which is signed in its own way.
var anyURL = regexp.MustCompile(`\S*(://|(?i:%3A%2F%2F)|[?&]\S*=)\S*`)

// digest lets URLs be compared without being kept.
type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

// maskURL hides what a scrubber cannot find: other URLs, and the parts of this one that are too short for an echo.
func maskURL(message, signed string) string {
	message = anyURL.ReplaceAllString(message, withheld)
	parsed, err := url.Parse(signed)
	if err != nil {
		return message
	}
	password, _ := parsed.User.Password()
	credentials := []string{parsed.User.Username(), password}
	for parameter := range strings.SplitSeq(parsed.RawQuery, "&") {
		key, value, _ := strings.Cut(parameter, "=")
		value = cmp.Or(value, key)
		credentials = append(credentials, value, unescape(value))
	}
	// Longest first: a date that is masked inside a credential would leave the rest of it unrecognised.
	slices.SortFunc(credentials, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, credential := range credentials {
		if len(credential) >= shortestCredential {
			message = strings.ReplaceAll(message, credential, withheld)
		}
	}
	return message
}
