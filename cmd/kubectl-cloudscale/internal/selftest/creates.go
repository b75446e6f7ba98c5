package selftest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// purpose says why a create is sent.
type purpose string

const (
	setup     purpose = "setup"
	alone     purpose = "alone"
	burst     purpose = "burst"
	badName   purpose = "bad-name"
	badImage  purpose = "bad-image"
	fullGroup purpose = "full-group"
)

// create is one POST and what became of it. A zero time has not come yet.
type create struct {
	kind    Kind
	purpose purpose
	name    string

	sentAt, answeredAt time.Time
	uuid               string
	err                error

	// missedAt is when the last list began that lacked it, and listedAt when the first ended that showed it.
	missedAt, listedAt time.Time
}

func (c create) answered() bool { return !c.answeredAt.IsZero() }
func (c create) listed() bool   { return !c.listedAt.IsZero() }
func (c create) accepted() bool { return c.answered() && c.err == nil }

// refused means that the API itself said no.
func (c create) refused() bool { return cloud.HadNoEffect(c.err) && statusOf(c.err) != 0 }

// lost means that the answer does not tell whether anything was created.
func (c create) lost() bool { return c.err != nil && !cloud.HadNoEffect(c.err) }

func (c create) took() time.Duration        { return c.answeredAt.Sub(c.sentAt) }
func (c create) listedAfter() time.Duration { return c.listedAt.Sub(c.sentAt) }

func statusOf(err error) int {
	if failure, ok := errors.AsType[*cloud.Error](err); ok {
		return failure.Status
	}
	return 0
}

func timedOut(err error) bool {
	failure, ok := errors.AsType[*cloud.Error](err)
	return ok && failure.Outcome == cloud.OutcomeTimeout
}

// begin records a create before it is sent, so that cleanup knows of it whatever happens next.
func (t *SelfTest) begin(kind Kind, why purpose, name string) *create {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := &create{kind: kind, purpose: why, name: name, sentAt: t.now()}
	t.creates = append(t.creates, c)
	return c
}

func (t *SelfTest) finish(c *create, uuid string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.answeredAt, c.uuid, c.err = t.now(), uuid, err
}

// sendServer returns at once. The request is never cancelled: the cloud would go on with it, and we would
// lose the UUID.
func (t *SelfTest) sendServer(ctx context.Context, why purpose, request cloud.ServerRequest) {
	c := t.begin(server, why, request.Name)
	go func() {
		created, err := t.project.CreateServer(context.WithoutCancel(ctx), request)
		if err != nil {
			t.finish(c, "", err)
			return
		}
		t.finish(c, created.UUID, nil)
	}()
}

// snapshot copies the creates, in the order they were sent.
func (t *SelfTest) snapshot() []create {
	t.mu.Lock()
	defer t.mu.Unlock()
	copies := make([]create, len(t.creates))
	for i, c := range t.creates {
		copies[i] = *c
	}
	return copies
}

func (t *SelfTest) inFlight() int {
	return len(where(t.snapshot(), func(c create) bool { return !c.answered() }))
}

// list returns what any self-test has created. It reads the whole collection, as the provider does.
func (t *SelfTest) list(ctx context.Context, kind Kind) (listed []*cloud.Tagged, err error) {
	err = t.timed(&t.slowestRead, func() error {
		listed, err = t.project.ListTagged(ctx, collections[kind])
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing %ss: %w", kind, err)
	}
	return slices.DeleteFunc(listed, func(item *cloud.Tagged) bool { return !ofSelfTest(item) }), nil
}

// observe lists one kind, notes which creates it shows, and tracks all that is ours to remove.
func (t *SelfTest) observe(ctx context.Context, kind Kind) error {
	began := t.now()
	listed, err := t.list(ctx, kind)
	if err != nil {
		return err
	}
	for _, item := range listed {
		run := item.Tags[RunTag]
		if _, dead := t.earlierRuns[run]; dead || run == t.Plan.Run {
			t.track(kind, item)
		} else {
			t.disturbance = anotherRun(item)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.creates {
		if c.kind != kind {
			continue
		}
		shown := slices.ContainsFunc(listed, func(item *cloud.Tagged) bool {
			return item.UUID == c.uuid || item.Name == c.name
		})
		switch {
		case shown && !c.listed():
			c.listedAt = t.now()
		case !shown && c.listed():
			t.disturbance = fmt.Errorf("%s %s was listed, and then was not: did someone delete it?", kind, c.name)
		case !shown && !t.removed[c.uuid]:
			c.missedAt = began
		}
	}
	return nil
}

func where(creates []create, matches func(create) bool) []create {
	return slices.DeleteFunc(slices.Clone(creates), func(c create) bool { return !matches(c) })
}

func longest(creates []create, duration func(create) time.Duration) (most time.Duration) {
	for _, c := range creates {
		most = max(most, duration(c))
	}
	return most
}
