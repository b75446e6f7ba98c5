package providerspec

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// unknownField is a key that names no field of the object that it stands in.
type unknownField struct {
	node
	key      string
	siblings []string
	topLevel bool
}

// envelopeKeys are in specs that were written as Kubernetes objects.
var envelopeKeys = []string{"kind", "apiVersion", "metadata"}

// guard describes a field whose default is dangerous if its author meant to set it.
type guard struct {
	field       string
	consequence string
	isSet       func(Spec) bool
	// meantBy reports whether a simplified key looks like a try at the field.
	meantBy func(key string) bool
}

var guards = []guard{
	{
		field:       "interfaces",
		consequence: "the server would be on the public network",
		isSet:       func(s Spec) bool { return len(s.Interfaces) > 0 },
		meantBy: func(key string) bool {
			names := []string{"interfaces", "networkUUID", "subnetUUID", "network", "networking", "addresses", "nics"}
			return containsAny(key, "interface", "iface", "subnet", "privatenet", "publicnet", "publicip") ||
				closest(key, names) != ""
		},
	},
	{
		field:       "tokenSecret",
		consequence: "the provider's default token would be used",
		isSet:       func(s Spec) bool { return s.TokenSecret != nil },
		meantBy:     func(key string) bool { return containsAny(key, "token", "credential") },
	},
	{
		field:       "userDataSecret",
		consequence: "the server would boot without user data",
		isSet:       func(s Spec) bool { return s.UserDataSecret != nil },
		meantBy: func(key string) bool {
			return containsAny(key, "userdata", "ignitionsecret") &&
				closest(key, specFields) != "userDataSecretSelector"
		},
	},
}

// reportUnknownFields reports each unknown key: as a warning, or as an error where
// dropping it would change the server's network, project or user data.
func (d *decoder) reportUnknownFields(spec Spec) {
	for _, u := range d.unknownFields {
		if !d.refuseIfDangerous(u, spec) {
			d.warnOfUnknownField(u)
		}
	}
}

func (d *decoder) refuseIfDangerous(u unknownField, spec Spec) (refused bool) {
	meant := closest(u.key, u.siblings)
	for _, g := range guards {
		switch {
		case meant == g.field && g.isSet(spec):
			d.fail(u.node, "unknown field that looks like a second "+g.field, "remove one of them")
		case meant == g.field:
			d.fail(u.node, "unknown field; without "+g.field+" "+g.consequence, didYouMean(meant))
		case !g.isSet(spec) && g.meantIn(u):
			d.fail(u.node, "unknown field; without "+g.field+" "+g.consequence,
				"set "+g.field+" directly under providerSpec.value")
		default:
			continue
		}
		d.markUnsound(g.field)
		refused = true
	}
	return refused
}

func (d *decoder) warnOfUnknownField(u unknownField) {
	if u.isEnvelope() {
		return
	}
	meant, suggestion := closest(u.key, u.siblings), ""
	if meant != "" {
		suggestion = didYouMean(meant)
		if u.topLevel {
			d.markUnsound(meant)
		}
	} else if misplaced := matchName(u.key, specFields); misplaced != "" {
		suggestion = misplaced + " belongs directly under providerSpec.value"
		d.markUnsound(misplaced)
	}
	d.warn(u.node, "unknown field, ignored", suggestion)
}

func (u unknownField) isEnvelope() bool {
	return u.topLevel && matchName(u.key, envelopeKeys) != ""
}

// meantIn reports whether the unknown field is, or holds, a try at the guarded field.
func (g guard) meantIn(u unknownField) bool {
	if u.isEnvelope() {
		// Labels and annotations are free text; only a wrongly indented field counts.
		entries, _ := u.value.(map[string]any)
		for key := range entries {
			if strings.EqualFold(key, g.field) {
				return true
			}
		}
		return false
	}
	return g.meantAt(u.key, u.value)
}

func (g guard) meantAt(key string, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if g.meantAt(key, inner) {
				return true
			}
		}
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { return g.meantAt("", item) }) {
			return true
		}
	case string:
		if g.field == "interfaces" && strings.EqualFold(key, "type") && strings.EqualFold(value, typePrivate) {
			return true
		}
	}
	return key != "" && g.meantBy(simplify(key))
}

func didYouMean(name string) string {
	return fmt.Sprintf("did you mean %q?", name)
}

// closest returns the name that key is most likely a typo of, if any.
func closest(key string, names []string) string {
	key = simplify(key)
	best, bestDistance := "", 0
	for _, name := range names {
		if distance, ok := typoDistance(key, strings.ToLower(name)); ok && (best == "" || distance < bestDistance) {
			best, bestDistance = name, distance
		}
	}
	return best
}

// typoDistance allows about one slip in three letters, and three at most.
func typoDistance(key, name string) (int, bool) {
	allowed := min(len(name)/3, 3)
	if len(key) > len(name)+allowed || len(key) < len(name)-allowed {
		return 0, false
	}
	distance := levenshtein.ComputeDistance(key, name)
	// Two swapped letters are one slip but two edits.
	return distance, distance <= allowed || distance == 2 && sameLetters(key, name)
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// simplify drops case and punctuation, so that ssh_keys is no slip at all.
func simplify(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
