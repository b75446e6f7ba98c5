package cloud

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	membersPath = "/v1/load-balancers/pools/{uuid}/members"

	// recentIntervals is how many inventory intervals a list counts as recent: a minute by default.
	recentIntervals = 2
)

// NamedRef points at another resource, and tells its name.
type NamedRef struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
}

// Pool is a set of back ends of a load balancer.
type Pool struct {
	UUID         string   `json:"uuid"`
	Name         string   `json:"name"`
	LoadBalancer NamedRef `json:"load_balancer"`
}

// serviceName is the name that the cloud controller manager gives a load balancer by default.
var serviceName = regexp.MustCompile(`^k8s-service-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// NamedAfterService reports whether the name of the pool's load balancer shows that the cloud
// controller manager of some cluster owns it.
func (p Pool) NamedAfterService() bool { return serviceName.MatchString(p.LoadBalancer.Name) }

// Member is an address and port in a pool. It outlives the server that has the address.
type Member struct {
	UUID    string `json:"uuid"`
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	Address string `json:"address"`
	Subnet  Ref    `json:"subnet"`
	Port    int    `json:"protocol_port"`
	// MonitorPort is zero where the monitor checks Port.
	MonitorPort  int      `json:"monitor_port"`
	Pool         NamedRef `json:"pool"`
	LoadBalancer NamedRef `json:"load_balancer"`
	Tags         Tags     `json:"tags"`
	// MonitorStatus is the health monitor's verdict: up, down, changing, no_monitor or unknown.
	MonitorStatus string `json:"monitor_status"`
}

// Healthy reports whether the member gets traffic: it is enabled, and up or without a monitor.
func (m *Member) Healthy() bool {
	return m.Enabled && (m.MonitorStatus == "up" || !m.Monitored())
}

// Monitored reports whether the member's pool has a health monitor.
func (m *Member) Monitored() bool { return m.MonitorStatus != "no_monitor" }

// MemberRequest is the body that makes a member.
type MemberRequest struct {
	Name        string `json:"name"`
	Address     string `json:"address"`
	Subnet      string `json:"subnet"`
	Port        int    `json:"protocol_port"`
	MonitorPort int    `json:"monitor_port,omitempty"`
	Tags        Tags   `json:"tags,omitempty"`
}

func (p Pool) id() string   { return p.UUID }
func (m Member) id() string { return m.UUID }

// Recent returns the collection, up to a minute old. However many ask, that costs one list a minute.
func (c *Catalogue[T]) Recent(ctx context.Context) (map[string]*T, error) {
	return c.since(ctx, time.Time{}, c.maxAge/catalogueIntervals*recentIntervals)
}

// Pools returns the pools of all the project's load balancers.
func (p *Project) Pools() *Catalogue[Pool] { return catalogueAt[Pool](p, "/v1/load-balancers/pools") }

// Members returns the members of a pool. Its lists fail as not found if the pool does not exist.
func (p *Project) Members(poolUUID string) *Catalogue[Member] {
	return catalogueAt[Member](p, membersPath, poolUUID)
}

// CreateMember adds an enabled member. After an error it may appear all the same, unless HadNoEffect.
func (p *Project) CreateMember(ctx context.Context, pool *Pool, request MemberRequest) (*Member, error) {
	done, err := p.takeTurn(ctx, pool.LoadBalancer)
	if err != nil {
		return nil, err
	}
	defer done()
	member, err := fetch[Member](ctx, p, call{
		method: http.MethodPost, path: membersPath, ids: []string{pool.UUID}, body: request,
		summary: fmt.Sprintf("add member %s (%s, port %d) to pool %s", request.Name, request.Address, request.Port, pool.UUID),
	})
	if err != nil {
		// A refusal may be for a member that the list does not show yet.
		if !HadNoEffect(err) || fault.Is(err, fault.Refused, fault.NotFound) {
			p.Members(pool.UUID).Invalidate()
		}
		return nil, err
	}
	p.Members(pool.UUID).learn(member.UUID, member)
	return member, nil
}

// SetMemberEnabled starts or stops new connections to a member.
func (p *Project) SetMemberEnabled(ctx context.Context, member *Member, enabled bool) error {
	changed, verb := *member, "disable"
	if changed.Enabled = enabled; enabled {
		verb = "enable"
	}
	return p.patchMember(ctx, &changed, verb, struct {
		Enabled bool `json:"enabled"`
	}{enabled})
}

// SetMemberTags replaces all tags of a member. Merge them from a fresh read.
func (p *Project) SetMemberTags(ctx context.Context, member *Member, tags Tags) error {
	changed := *member
	changed.Tags = Tags{} // The API refuses null.
	maps.Copy(changed.Tags, tags)
	return p.patchMember(ctx, &changed, "tag", struct {
		Tags Tags `json:"tags"`
	}{changed.Tags})
}

func (p *Project) patchMember(ctx context.Context, changed *Member, verb string, body any) error {
	done, err := p.takeTurn(ctx, changed.LoadBalancer)
	if err != nil {
		return err
	}
	defer done()
	pool := changed.Pool.UUID
	err = p.do(ctx, call{
		method: http.MethodPatch, path: membersPath + "/{uuid}", ids: []string{pool, changed.UUID}, body: body,
		summary: fmt.Sprintf("%s member %s (%s) of pool %s", verb, changed.Name, changed.UUID, pool),
	})
	if err == nil {
		p.Members(pool).learn(changed.UUID, changed)
	} else if !HadNoEffect(err) || fault.Is(err, fault.NotFound) {
		p.Members(pool).Invalidate()
	}
	return err
}

// DeleteMember removes a member, and reports whether it was still there.
func (p *Project) DeleteMember(ctx context.Context, member *Member) (removed bool, err error) {
	done, err := p.takeTurn(ctx, member.LoadBalancer)
	if err != nil {
		return false, err
	}
	defer done()
	err = p.do(ctx, call{
		method: http.MethodDelete, path: membersPath + "/{uuid}", ids: []string{member.Pool.UUID, member.UUID},
		summary: fmt.Sprintf("remove member %s (%s) from pool %s", member.Name, member.UUID, member.Pool.UUID),
	})
	if ignoreNotFound(err) != nil {
		return false, err
	}
	p.Members(member.Pool.UUID).learn(member.UUID, nil)
	return err == nil, nil
}

// turnOf is the key of a load balancer's semaphore, which is kept beside the catalogues.
type turnOf string

// takeTurn waits until no other change of ours is under way on the load balancer. The API applies one at
// a time, so calls sent together would spend their deadline in its queue and end without an answer.
func (p *Project) takeTurn(ctx context.Context, loadBalancer NamedRef) (done func(), err error) {
	stored, _ := p.catalogues.LoadOrStore(turnOf(loadBalancer.UUID), make(chan struct{}, 1))
	turn, _ := stored.(chan struct{})
	ctx, cancel := context.WithTimeout(ctx, p.options.CallTimeout)
	defer cancel()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, notSent(fault.New(fault.Waiting, "load balancer %s is busy with other changes", loadBalancer.Name))
	}
}
