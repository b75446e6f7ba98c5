package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// removalPatience is how long removal is tried once no create can add to it. A server refuses its DELETE
// until it has booted, which the vendor's own clients allow five minutes.
const removalPatience = 10 * time.Minute

// Kind is a type of resource.
type Kind string

const (
	server  Kind = "server"
	group   Kind = "server group"
	network Kind = "network"
)

var (
	// A group or a network can be deleted only when it is empty.
	removalOrder = []Kind{server, group, network}
	collections  = map[Kind]string{server: "servers", group: "server-groups", network: "networks"}
)

// Resource is something that a self-test created.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// UUID is empty if the create's answer was lost and no list has shown the resource. It may not exist.
	UUID string `json:"uuid"`
	Run  string `json:"run"`
	// Problem says why it could not be removed.
	Problem string `json:"problem,omitempty"`

	deleteAccepted bool
}

func (t *SelfTest) track(kind Kind, item *cloud.Tagged) {
	if t.existing[item.UUID] == nil {
		t.existing[item.UUID] = &Resource{Kind: kind, Name: item.Name, UUID: item.UUID, Run: item.Tags[RunTag]}
	}
}

// trackAccepted tracks by the API's answers, so that removal does not depend on lists.
func (t *SelfTest) trackAccepted() {
	for _, c := range where(t.snapshot(), create.accepted) {
		if !t.removed[c.uuid] {
			t.track(c.kind, &cloud.Tagged{UUID: c.uuid, Name: c.name, Tags: t.tags()})
		}
	}
}

// mayStillShow reports whether a create whose UUID we lack could yet turn up in a list. That goes for a
// refused one too: that a refusal creates nothing is among the assumptions under test.
func (t *SelfTest) mayStillShow(c create) bool {
	lag := longest(where(t.snapshot(), create.listed), missedAfter)
	switch {
	case !c.answered():
		return true
	case c.listed():
		return false
	case c.lost():
		return t.now().Sub(c.answeredAt) < max(defaultSettleWindow, 2*lag)
	default:
		return c.refused() && c.kind == server && t.now().Sub(c.answeredAt) < 2*lag
	}
}

// removeAll removes all that this run and those in its plan created. It returns nil only after lists that
// show none of it.
func (t *SelfTest) removeAll(ctx context.Context) error {
	began := t.now()
	for lastOpen := began; ; {
		// Decided before the lists are read, so that the last of them begin after every create has settled.
		open := where(t.snapshot(), t.mayStillShow)
		if len(open) > 0 {
			lastOpen = t.now()
		}
		t.trackAccepted()
		err := cmp.Or(t.observe(ctx, server), t.observe(ctx, group), t.observe(ctx, network))
		if err == nil && len(open) == 0 && len(t.existing) == 0 {
			return nil
		}
		t.options.Progress.Step("Cleaning up: %s to remove, %s to wait for",
			console.Count(len(t.existing), "resource"), console.Count(len(open), "create"))
		err = cmp.Or(t.removeExisting(ctx, len(open) > 0), err)
		// Only a person can lift these. Creates in flight are still awaited, so that their UUIDs can be named.
		if fault.Is(err, fault.Frozen, fault.Credentials) && t.inFlight() == 0 {
			return err
		}
		if t.now().Sub(lastOpen) > removalPatience {
			return fmt.Errorf("gave up after %s: %w", short(removalPatience), cmp.Or(err, errLingers))
		}
		_ = t.pause(ctx, began) // The context never ends.
	}
}

var errLingers = errors.New("the API accepted the deletion, but still shows the resource")

// removeExisting tries each resource once, and returns the first failure. The group and the network go
// last, and stay while a create is open: the network carries the heartbeat.
func (t *SelfTest) removeExisting(ctx context.Context, createsOpen bool) (failure error) {
	serversLeft := createsOpen
	for _, resource := range t.inRemovalOrder() {
		if resource.Kind != server && serversLeft {
			break
		}
		gone, err := t.remove(ctx, resource)
		resource.Problem, failure = textOf(err), cmp.Or(failure, err)
		if !gone {
			serversLeft = serversLeft || resource.Kind == server
			continue
		}
		if !t.removed[resource.UUID] {
			t.options.Progress.Done("Removed %s %s (%s).", resource.Kind, resource.Name, resource.UUID)
		}
		t.removed[resource.UUID] = true
		delete(t.existing, resource.UUID)
	}
	return failure
}

func (t *SelfTest) remove(ctx context.Context, resource *Resource) (gone bool, err error) {
	if !resource.deleteAccepted {
		if err := t.timed(&t.slowestWrite, func() error { return t.sendDelete(ctx, resource) }); err != nil {
			return false, err
		}
		resource.deleteAccepted = true
	}
	if resource.Kind != server {
		return true, nil
	}
	lingering, err := t.project.GetServer(ctx, resource.UUID)
	return lingering == nil && err == nil, err
}

func (t *SelfTest) sendDelete(ctx context.Context, resource *Resource) error {
	switch resource.Kind {
	case server:
		return t.project.DeleteServer(ctx, &cloud.Server{UUID: resource.UUID, Name: resource.Name})
	case group:
		return t.project.DeleteGroup(ctx, &cloud.ServerGroup{UUID: resource.UUID, Name: resource.Name})
	default:
		return t.project.DeleteNetwork(ctx, resource.UUID)
	}
}

func (t *SelfTest) inRemovalOrder() []*Resource {
	return slices.SortedFunc(maps.Values(t.existing), func(a, b *Resource) int {
		return cmp.Or(cmp.Compare(slices.Index(removalOrder, a.Kind), slices.Index(removalOrder, b.Kind)),
			cmp.Compare(a.Name, b.Name))
	})
}

func (t *SelfTest) tracked() []Resource {
	resources := []Resource{}
	for _, resource := range t.inRemovalOrder() {
		resources = append(resources, *resource)
	}
	return resources
}

// remaining returns what exists, and what may.
func (t *SelfTest) remaining() []Resource {
	t.trackAccepted()
	resources := t.tracked()
	for _, c := range where(t.snapshot(), func(c create) bool { return c.lost() && !c.listed() }) {
		resources = append(resources, Resource{
			Kind: c.kind, Name: c.name, Run: t.Plan.Run,
			Problem: "its create got no clear answer and no list has shown it, so it may still appear",
		})
	}
	return resources
}
