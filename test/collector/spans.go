package collector

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Span is a span as the receiver decoded it.
type Span struct {
	// The IDs are in hexadecimal. Parent is empty for a top span.
	Trace, ID, Parent string
	Name              string
	Start, End        time.Time
	Failed            bool
	// Attributes and Resource hold each value as text. Headers are those of the request, with lower-case names.
	Attributes, Resource, Headers map[string]string
}

// Spans are several spans.
type Spans []Span

// Named returns those of the name.
func (s Spans) Named(name string) Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span Span) bool { return span.Name != name })
}

// Under returns the children of a span.
func (s Spans) Under(parent Span) Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span Span) bool { return span.Parent != parent.ID })
}

// Names returns each span's name.
func (s Spans) Names() []string {
	var names []string
	for _, span := range s {
		names = append(names, span.Name)
	}
	return names
}

// batch is a line of otlp-receiver. Traces are in OTLP's JSON encoding.
type batch struct {
	Headers map[string][]string
	Traces  struct {
		ResourceSpans []struct {
			Resource   struct{ Attributes attributes }
			ScopeSpans []struct{ Spans []encodedSpan }
		}
	}
}

type encodedSpan struct {
	TraceID, SpanID, ParentSpanID, Name string
	StartTimeUnixNano, EndTimeUnixNano  int64 `json:",string"`
	Attributes                          attributes
	Status                              struct{ Code int }
}

const statusError = 2

type attributes []struct {
	Key   string
	Value struct {
		StringValue, IntValue string
		DoubleValue           json.Number
	}
}

func (a attributes) texts() map[string]string {
	texts := map[string]string{}
	for _, one := range a {
		texts[one.Key] = cmp.Or(one.Value.StringValue, one.Value.IntValue, one.Value.DoubleValue.String())
	}
	return texts
}

func (b batch) spans() []Span {
	headers := map[string]string{}
	for name, values := range b.Headers {
		headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	var spans []Span
	for _, resource := range b.Traces.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				spans = append(spans, Span{
					Trace: s.TraceID, ID: s.SpanID, Parent: s.ParentSpanID, Name: s.Name,
					Start: time.Unix(0, s.StartTimeUnixNano), End: time.Unix(0, s.EndTimeUnixNano),
					Failed: s.Status.Code == statusError, Attributes: s.Attributes.texts(),
					Resource: resource.Resource.Attributes.texts(), Headers: headers,
				})
			}
		}
	}
	return spans
}
