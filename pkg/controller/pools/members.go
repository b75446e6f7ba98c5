package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// membership reads and removes members, for the controller and for the steps of a deletion.
type membership struct {
	options   Options
	durations timing.Durations
	events    *events.Recorder
	// answered holds the requests whose result is known, though their Machine may not say so yet.
	answered *lru.Cache
}

func newMembership(options Options) membership {
	return membership{
		options: options, durations: timing.Of(timing.Intervals{Retry: options.RetryInterval}),
		events: events.NewRecorder(options.Events), answered: lru.New(remembered),
	}
}

// poolView is one pool as one Machine sees it.
type poolView struct {
	project *cloud.Project
	machine *machinev1.Machine
	uuid    string
	// missing is set if the API says that there is no such pool.
	missing bool
	// dropped is set if the Machine is to have no member here, and the view is fresh enough to show that.
	dropped bool
	// open are the Machine's requests that may add a member which the view lacks.
	open         []time.Time
	ours, others []*cloud.Member
	// surplus are those of ours that are to go.
	surplus []*cloud.Member
}

// read uses a list that began after the moment, or a recent one if that is zero.
func (m membership) read(ctx context.Context, project *cloud.Project, machine *machinev1.Machine, pool string, moment time.Time) (*poolView, error) {
	// Requests are judged before the list is read: one that lapses meanwhile may have taken effect after it.
	open := m.unanswered(machine, machines.PoolRecordOf(machine))
	var members map[string]*cloud.Member
	var err error
	if moment.IsZero() {
		members, err = project.Members(pool).Recent(ctx)
	} else {
		members, err = project.Members(pool).Since(ctx, moment)
	}
	view := &poolView{project: project, machine: machine, uuid: pool, missing: fault.Is(err, fault.NotFound)}
	if err != nil && !view.missing {
		return nil, fmt.Errorf("reading pool %s: %w", pool, err)
	}
	identity := machines.IdentityOf(machine)
	for _, member := range members {
		if identity.OwnsMember(member.Tags) {
			view.ours = append(view.ours, member)
			open = slices.DeleteFunc(open, func(sentAt time.Time) bool {
				made := member.Tags[machines.RequestTag] == requestName(sentAt)
				if made {
					m.markAnswered(machine, sentAt)
				}
				return made
			})
		} else {
			view.others = append(view.others, member)
		}
	}
	view.open = open
	slices.SortFunc(view.ours, func(a, b *cloud.Member) int { return cmp.Compare(a.UUID, b.UUID) })
	return view, nil
}

func (m membership) remove(ctx context.Context, view *poolView, member *cloud.Member) error {
	removed, err := view.project.DeleteMember(ctx, member)
	if err != nil {
		return fmt.Errorf("leaving pool %s: %w", view.uuid, err)
	}
	view.ours = slices.DeleteFunc(view.ours, func(other *cloud.Member) bool { return other.UUID == member.UUID })
	if removed {
		m.options.Observer.PoolMemberRemoved()
		m.events.Emit(ctx, view.machine, events.Normal("PoolLeft", "Left %s", describe(member)))
	}
	return nil
}

type requestID struct {
	machine types.UID
	sentAt  string
}

func requestName(sentAt time.Time) string { return sentAt.UTC().Format(time.RFC3339Nano) }

func (m membership) markAnswered(machine *machinev1.Machine, sentAt time.Time) {
	m.answered.Add(requestID{machine.UID, requestName(sentAt)}, nil)
}

// unanswered returns the requests of the record that may still make a member.
func (m membership) unanswered(machine *machinev1.Machine, record machines.PoolRecord) []time.Time {
	return slices.DeleteFunc(slices.Clone(record.Unanswered), func(sentAt time.Time) bool {
		_, answered := m.answered.Get(requestID{machine.UID, requestName(sentAt)})
		return answered || m.options.Clock.Since(sentAt).Abs() > m.options.SettleWindow
	})
}

// awaitUnanswered returns an error while a member may yet appear.
func (m membership) awaitUnanswered(view *poolView) error {
	if len(view.open) == 0 {
		return nil
	}
	until := view.open[len(view.open)-1].Add(m.options.SettleWindow)
	return fault.New(fault.Waiting, "a request to join a pool got no answer, so a member may appear until %s",
		until.UTC().Format(time.RFC3339)).After(m.durations.MemberPoll)
}

func entryOf(member *cloud.Member) providerspec.LoadBalancerPool {
	return machines.CanonicalPool(providerspec.LoadBalancerPool{UUID: member.Pool.UUID, Port: member.Port, MonitorPort: member.MonitorPort})
}

func describe(member *cloud.Member) string {
	return fmt.Sprintf("pool %s (%s) of load balancer %s with address %s, port %d",
		member.Pool.Name, member.Pool.UUID, member.LoadBalancer.Name, member.Address, member.Port)
}
