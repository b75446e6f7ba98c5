package cloudsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// form reads a JSON object field by field. Unlike decoding into a struct, that
// keeps absent, null and empty apart and matches names exactly, as the API does.
type form struct {
	fields map[string]json.RawMessage
	errors map[string]string
	status int
}

func parseForm(body []byte) *form {
	f := &form{errors: map[string]string{}}
	if err := json.Unmarshal(body, &f.fields); err != nil || f.fields == nil {
		f.fail("detail", "JSON parse error: expected an object.")
	}
	return f
}

// fail keeps the first message of each field.
func (f *form) fail(field, format string, args ...any) {
	if _, known := f.errors[field]; !known {
		f.errors[field] = fmt.Sprintf(format, args...)
	}
}

func (f *form) failed() bool { return len(f.errors) > 0 }

// refusal is a flat map from field to message, the one shape the vendor's SDK reads.
func (f *form) refusal() reply {
	if message, whole := f.errors["detail"]; whole {
		return detail(http.StatusBadRequest, message)
	}
	return respond(cmp.Or(f.status, http.StatusBadRequest), f.errors)
}

// adopt reports the errors of a nested object under its parent's field.
func (f *form) adopt(field string, nested *form) {
	if nested.failed() {
		var messages []string
		for name, message := range nested.errors {
			messages = append(messages, name+": "+message)
		}
		slices.Sort(messages)
		f.fail(field, "%s", strings.Join(messages, " "))
		f.status = cmp.Or(f.status, nested.status)
	}
}

func (f *form) has(field string) bool { return f.fields[field] != nil }

func (f *form) isNull(field string) bool { return string(f.fields[field]) == "null" }

// optional reports whether it read the field. Null is an error.
func (f *form) optional(field string, into any) bool {
	switch {
	case !f.has(field):
	case f.isNull(field):
		f.fail(field, "This field may not be null.")
	case json.Unmarshal(f.fields[field], into) != nil:
		f.fail(field, "This field has the wrong type.")
	default:
		return true
	}
	return false
}

// nullable is optional with null meaning absent.
func (f *form) nullable(field string, into any) bool {
	return !f.isNull(field) && f.optional(field, into)
}

func (f *form) require(fields ...string) {
	for _, field := range fields {
		if !f.has(field) {
			f.fail(field, "This field is required.")
		}
	}
}

// text returns a string that may not be blank, or the fallback if it is absent.
func (f *form) text(field, fallback string) string {
	value := fallback
	if f.optional(field, &value) {
		if strings.TrimSpace(value) == "" {
			f.fail(field, "This field may not be blank.")
		} else if len(value) > 255 {
			f.fail(field, "Ensure this field has no more than 255 characters.")
		}
	}
	return value
}

func (f *form) choice(field, fallback string, choices ...string) string {
	value := f.text(field, fallback)
	if f.has(field) && !slices.Contains(choices, value) {
		f.fail(field, "%q is not a valid choice.", value)
	}
	return value
}

func (f *form) number(field string, fallback, least, most int) int {
	value := fallback
	if f.optional(field, &value) {
		if value < least {
			f.fail(field, "Ensure this value is greater than or equal to %d.", least)
		} else if value > most {
			f.fail(field, "Ensure this value is less than or equal to %d.", most)
		}
	}
	return value
}

func (f *form) flag(field string, fallback bool) bool {
	f.optional(field, &fallback)
	return fallback
}

func (f *form) zone() string { return f.choice("zone", DefaultZone, zones...) }

// tags returns a new map with the request's tags, or with the fallback's.
func (f *form) tags(fallback map[string]string) map[string]string {
	var sent map[string]*string
	if !f.optional("tags", &sent) {
		return copyTags(fallback)
	}
	tags := make(map[string]string, len(sent))
	for key, value := range sent {
		if key == "" || value == nil {
			f.fail("tags", "A tag needs a key and a string value.")
			continue
		}
		tags[key] = *value
	}
	return tags
}

// objects reads a list of nested objects, passing their errors on to this form.
func (f *form) objects(field string, each func(*form)) bool {
	var entries []json.RawMessage
	if !f.optional(field, &entries) {
		return false
	}
	for _, entry := range entries {
		nested := parseForm(entry)
		each(nested)
		f.adopt(field, nested)
	}
	return true
}

// patchable refuses a PATCH of anything but the given fields.
func (f *form) patchable(fields ...string) {
	for field := range f.fields {
		if !slices.Contains(fields, field) {
			f.fail(field, "This field cannot be changed.")
		}
	}
}

// oneOf is patchable for resources that take a single attribute per PATCH.
func (f *form) oneOf(fields ...string) {
	if len(f.fields) != 1 {
		f.fail("detail", "Only one attribute can be changed per request, and one is needed.")
	}
	f.patchable(fields...)
}

// mismatch refuses references that exist but do not fit together.
func (p *Project) mismatch(f *form, field, format string, args ...any) {
	f.fail(field, format, args...)
	f.status = cmp.Or(f.status, p.guesses().MismatchStatus)
}

// lookUp returns the object with an ID, or fails the field and returns nil.
func lookUp[T any](f *form, field, id string, in *table[T]) *T {
	found := in.get(id)
	switch {
	case found != nil:
	case uuid.Validate(id) != nil:
		f.fail(field, "Must be a valid UUID.")
	default:
		f.fail(field, "Object with UUID %s does not exist.", id)
	}
	return found
}

// reference looks up the ID in a field. It returns nil if the field is absent.
func reference[T any](f *form, field string, in *table[T]) *T {
	var id string
	if !f.optional(field, &id) {
		return nil
	}
	return lookUp(f, field, id, in)
}

// patchNameAndTags serves a PATCH on a resource where nothing else can change.
func patchNameAndTags(in *call, name *string, tags *map[string]string) reply {
	f := parseForm(in.body)
	f.patchable("name", "tags")
	newName, newTags := f.text("name", *name), f.tags(*tags)
	if f.failed() {
		return f.refusal()
	}
	*name, *tags = newName, newTags
	return noContent()
}
