package cloudsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// reply is an encoded answer.
type reply struct {
	status int
	body   []byte
	header http.Header
	delay  time.Duration
	// queued stands in for all of the above while a create waits for its turn.
	queued *queuedCreate
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("cloudsim: encoding %T: %v", value, err))
	}
	return encoded
}

func respond(status int, value any) reply { return reply{status: status, body: encode(value)} }

func detail(status int, message string) reply {
	return respond(status, map[string]string{"detail": message})
}

// conflict refuses for the state of an object, which the API does with a 400.
func conflict(message string) reply { return detail(http.StatusBadRequest, message) }

func notFound() reply  { return detail(http.StatusNotFound, "Not found.") }
func noContent() reply { return reply{status: http.StatusNoContent} }

func (r Refusal) reply() reply { return reply{status: r.Status, body: []byte(r.Body)} }

type wireStub struct {
	Href string `json:"href"`
	UUID string `json:"uuid"`
	Name string `json:"name,omitempty"`
}

type wireSlug struct {
	Slug string `json:"slug"`
}

// wireObject holds the fields that nearly every resource has.
type wireObject struct {
	wireStub
	CreatedAt string            `json:"created_at,omitempty"`
	Tags      map[string]string `json:"tags"`
}

func (p *Project) stub(collection, id, name string) wireStub {
	return wireStub{p.href(collection, id), id, name}
}

func slugs(names []string) []wireSlug {
	return convert(names, func(name string) wireSlug { return wireSlug{name} })
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// orNull encodes a zero value as null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// tagFilter is "?tag:key=value". An empty value asks only for the key.
type tagFilter struct {
	active     bool
	key, value string
}

func (f tagFilter) matches(tags map[string]string) bool {
	value, present := tags[f.key]
	return !f.active || present && (f.value == "" || f.value == value)
}

// tagFilter reads the raw query, since the order of several filters can matter.
func (p *Project) tagFilter(in *call) (filter tagFilter, ok bool) {
	for pair := range strings.SplitSeq(in.rawQuery, "&") {
		parsed, _ := url.ParseQuery(pair) // a malformed pair is no filter
		for name, values := range parsed {
			key, isTag := strings.CutPrefix(name, "tag:")
			switch rule := p.guesses().TagFilters; {
			case !isTag:
			case !filter.active || rule == LastFilterWins:
				filter = tagFilter{true, key, values[0]}
			case rule == RefuseSecondFilter:
				return filter, false
			}
		}
	}
	return filter, true
}

func tooManyFilters() reply { return detail(http.StatusBadRequest, "Only one tag filter is allowed.") }

func (o wireObject) tagSet() map[string]string { return o.Tags }

// list answers with the rows that pass the request's tag filter.
func list[T any, Wire interface{ tagSet() map[string]string }](p *Project, in *call, rows []*T, wire func(*T) Wire) reply {
	filter, ok := p.tagFilter(in)
	if !ok {
		return tooManyFilters()
	}
	matching := []Wire{}
	for _, row := range rows {
		if object := wire(row); filter.matches(object.tagSet()) {
			matching = append(matching, object)
		}
	}
	return respond(http.StatusOK, matching)
}
