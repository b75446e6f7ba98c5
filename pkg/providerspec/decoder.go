package providerspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// node is a piece of undecoded JSON and its place in the spec.
// A nil value is unset, whether it was absent or null.
type node struct {
	// field is the top-level field that the node is, or is part of.
	field string
	path  string
	value any
}

func (n node) child(key string, value any) node {
	name := key
	if key == "" || len(key) > maxQuotedLength || strings.ContainsFunc(key, needsQuotes) {
		name = quote(key)
	}
	if n.path == "" {
		return node{field: key, path: name, value: value}
	}
	return node{field: n.field, path: n.path + "." + name, value: value}
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
}

// decoder reads nodes leniently and collects their faults. A method that
// reports a fault returns the zero value, so that decoding always goes on.
type decoder struct {
	errors, warnings Problems
	unsound          []string
	unknownFields    []unknownField
}

func (d *decoder) fail(n node, message, suggestion string) {
	d.errors = append(d.errors, Problem{Field: n.path, Message: message, Suggestion: suggestion})
	d.markUnsound(n.field)
}

func (d *decoder) warn(n node, message, suggestion string) {
	d.warnings = append(d.warnings, Problem{Field: n.path, Message: message, Suggestion: suggestion})
}

func (d *decoder) markUnsound(field string) {
	if slices.Contains(specFields, field) && !slices.Contains(d.unsound, field) {
		d.unsound = append(d.unsound, field)
	}
}

func (d *decoder) wrongType(n node, want, suggestion string) {
	d.fail(n, fmt.Sprintf("must be %s, not %s", want, describe(n.value)), suggestion)
}

// object is a JSON object whose keys have been matched to field names.
type object struct {
	node
	values map[string]any
}

func (o object) get(name string) node {
	return o.child(name, o.values[name])
}

// object matches the keys of n to names, in any case, and sets the others
// aside as unknown. It returns false if n is unset or not an object.
func (d *decoder) object(n node, names ...string) (object, bool) {
	entries, ok := n.value.(map[string]any)
	if !ok {
		if n.value != nil {
			d.wrongType(n, "an object", "its fields: "+strings.Join(names, ", "))
		}
		return object{}, false
	}
	o := object{node: n, values: make(map[string]any, len(entries))}
	spellings := make(map[string]string, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		name := matchName(key, names)
		switch earlier, repeated := spellings[name]; {
		case name == "":
			unknown := unknownField{node: n.child(key, value), key: key, siblings: names, topLevel: n.path == ""}
			d.unknownFields = append(d.unknownFields, unknown)
		case value == nil:
		case !repeated:
			o.values[name], spellings[name] = value, key
		case !reflect.DeepEqual(value, o.values[name]):
			d.fail(o.get(name), fmt.Sprintf("is set twice with different values, as %s and as %s", quote(earlier), quote(key)), "remove one of them")
			if key == name {
				o.values[name], spellings[name] = value, key
			}
		}
	}
	return o, true
}

func matchName(key string, names []string) string {
	for _, name := range names {
		if strings.EqualFold(key, name) {
			return name
		}
	}
	return ""
}

// list returns nil if n is unset or not a list, and non-nil if it is empty.
func (d *decoder) list(n node) []node {
	values, ok := n.value.([]any)
	if !ok {
		if n.value != nil {
			d.wrongType(n, "a list", `start each entry with "- "`)
		}
		return nil
	}
	items := make([]node, len(values))
	for i, value := range values {
		items[i] = node{field: n.field, path: n.path + "[" + strconv.Itoa(i) + "]", value: value}
	}
	return items
}

// check validates the text of a node.
type check func(n node, text string)

// text reads a string, and runs the checks unless n is of the wrong type.
func (d *decoder) text(n node, checks ...check) string {
	var text string
	switch value := n.value.(type) {
	case nil:
	case string:
		text = value
	case bool:
		text = strconv.FormatBool(value)
	case json.Number:
		text = numberText(value)
	default:
		d.wrongType(n, "a string", "")
		return ""
	}
	for _, check := range checks {
		check(n, text)
	}
	return text
}

// numberText spells a number as APPUiO's provider does, fractions in single
// precision included, so that a tag keeps its value across an image swap.
func numberText(number json.Number) string {
	if !strings.ContainsAny(number.String(), ".eE") {
		return number.String()
	}
	value, err := number.Float64()
	if err != nil {
		return number.String()
	}
	return strconv.FormatFloat(value, 'g', -1, 32)
}

// texts reads a list of strings, leaving out nulls.
func (d *decoder) texts(n node, checks ...check) []string {
	var texts []string
	for _, item := range d.list(n) {
		if item.value != nil {
			texts = append(texts, d.text(item, checks...))
		}
	}
	return texts
}

// entries returns the values of a map whose keys are the user's own.
func (d *decoder) entries(n node) map[string]node {
	values, ok := n.value.(map[string]any)
	if !ok {
		if n.value != nil {
			d.wrongType(n, "an object", `write each entry as "key: value"`)
		}
		return nil
	}
	entries := make(map[string]node, len(values))
	for key, value := range values {
		entries[key] = n.child(key, value)
	}
	return entries
}

// integer reads a whole number. It returns false if n is of the wrong type.
func (d *decoder) integer(n node) (int, bool) {
	switch value := n.value.(type) {
	case nil:
		return 0, true
	case json.Number:
		number, err := value.Float64()
		if err == nil && number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32 {
			return int(number), true
		}
		d.fail(n, fmt.Sprintf("must be a whole number below 2^31, not %s", clip(value.String(), maxQuotedLength)), "")
	default:
		d.wrongType(n, "a whole number", "write it without quotes or a unit")
	}
	return 0, false
}

func (d *decoder) boolean(n node) *bool {
	value, ok := n.value.(bool)
	if !ok {
		if n.value != nil {
			d.wrongType(n, "true or false", "write it without quotes")
		}
		return nil
	}
	return &value
}

// describe names a value's type. The value may be a misplaced secret.
func describe(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case json.Number:
		return "a number"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	default:
		return "an object"
	}
}
