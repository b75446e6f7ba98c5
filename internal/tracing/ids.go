package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"
)

// traceID is the UID without its dashes, so that a person can find the trace from the Machine.
func traceID(uid types.UID) trace.TraceID {
	if parsed, err := uuid.Parse(string(uid)); err == nil && parsed != uuid.Nil {
		return trace.TraceID(parsed)
	}
	digest := sha256.Sum256([]byte(uid))
	return trace.TraceID(digest[:])
}

// spanID is the same in every process, so a span can name a parent that a later process will send.
func spanID(uid types.UID, name string) trace.SpanID {
	digest := sha256.Sum256([]byte(string(uid) + "/" + name))
	return trace.SpanID(digest[:])
}

// under returns a context whose spans are children of the Machine's phase, or top spans of its trace without one.
func under(ctx context.Context, uid types.UID, phase string) context.Context {
	parent := trace.SpanContextConfig{TraceID: traceID(uid), TraceFlags: trace.FlagsSampled}
	if phase != "" {
		parent.SpanID = spanID(uid, phase)
	}
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(parent))
}

type spanIDKey struct{}

// withSpanID sets the ID of the span that is started from the context.
func withSpanID(ctx context.Context, id trace.SpanID) context.Context {
	return context.WithValue(ctx, spanIDKey{}, id)
}

// IDGenerator gives phases and steps their derived IDs, and all other spans random ones. OpenTelemetry's SDK has no
// other way to choose an ID.
type IDGenerator struct{}

// NewIDs returns the IDs of a span that belongs to no trace yet.
func (g IDGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	id := trace.TraceID(uuid.New())
	return id, g.NewSpanID(ctx, id)
}

// NewSpanID returns the ID of a span in a known trace.
func (IDGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	id, derived := ctx.Value(spanIDKey{}).(trace.SpanID)
	if !derived {
		_, _ = rand.Read(id[:]) // It never fails.
	}
	return id
}
