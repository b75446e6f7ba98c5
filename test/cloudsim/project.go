package cloudsim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/time/rate"
)

// Project holds the objects that its tokens see.
type Project struct {
	cloud      *Cloud
	uuid, name string

	flavors       []flavor
	public        *publicNetwork
	servers       table[server]
	volumes       table[volume]
	groups        table[ServerGroup]
	customImages  table[CustomImage]
	imports       table[imageImport]
	networks      table[network]
	subnets       table[subnet]
	loadBalancers table[loadBalancer]
	pools         table[Pool]
	members       table[Member]
	listeners     table[listener]
	monitors      table[healthMonitor]
	floatingIPs   table[FloatingIP]
	history       []Event

	serving      map[string]bool // by address
	closedPorts  []int
	healthChecks map[string]*healthCheck // by member
	upHistory    map[string][]UpCount    // by pool

	createQueue  createQueue              // used with Guesses.CreateQueuePerProject
	groupCreates map[string][]groupCreate // by group
	groupRaces   []GroupRace
	importErrors map[string]string // by URL
	log          []logRecord
	actor        Actor

	hideAll      bool
	quota        int
	quotaRefusal Refusal
	limiter      *rate.Limiter
}

// AddProject adds an empty project with the stock flavors and images.
func (c *Cloud) AddProject(name string) *Project {
	defer c.lock()()
	return &Project{
		cloud: c, uuid: uuid.NewString(), name: name, flavors: stockFlavors(), public: c.public, quota: NoQuota,
		serving: map[string]bool{}, healthChecks: map[string]*healthCheck{}, upHistory: map[string][]UpCount{},
		groupCreates: map[string][]groupCreate{}, importErrors: map[string]string{},
	}
}

// Name is the name given to AddProject.
func (p *Project) Name() string { return p.name }

// AddToken adds a read-write token, or moves a known token to this project.
func (p *Project) AddToken(token string) {
	defer p.cloud.lock()()
	p.cloud.tokens[token] = grant{project: p, identity: wireAPIToken{uuid.NewString(), "read-write token"}}
}

// AddReadOnlyToken adds a token that may only GET.
func (p *Project) AddReadOnlyToken(token string) {
	defer p.cloud.lock()()
	p.cloud.tokens[token] = grant{project: p, readOnly: true}
}

func (p *Project) guesses() Guesses { return p.cloud.options.Guesses }

func (p *Project) href(collection, id string) string {
	return p.cloud.url + "/v1/" + collection + "/" + id
}

// table keeps objects by ID, in the order they were added.
type table[T any] struct {
	byID map[string]*T
	rows []*T
}

func (t *table[T]) get(id string) *T { return t.byID[id] }

func (t *table[T]) must(id string) *T {
	row := t.get(id)
	if row == nil {
		panic(fmt.Sprintf("cloudsim: no %T has the ID %q", row, id))
	}
	return row
}

func (t *table[T]) add(id string, row *T) {
	if t.get(id) != nil {
		panic(fmt.Sprintf("cloudsim: a %T already has the ID %q", row, id))
	}
	if t.byID == nil {
		t.byID = map[string]*T{}
	}
	t.byID[id] = row
	t.rows = append(t.rows, row)
}

func (t *table[T]) remove(id string) {
	if i := slices.Index(t.rows, t.get(id)); i >= 0 {
		t.rows = slices.Delete(t.rows, i, i+1)
		delete(t.byID, id)
	}
}

// where returns a new slice, so the caller may remove rows while ranging over it.
func (t *table[T]) where(keep func(*T) bool) []*T {
	var rows []*T
	for _, row := range t.rows {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// convert never returns nil, so that an empty list is encoded as [].
func convert[In, Out any](in []In, each func(In) Out) []Out {
	out := make([]Out, len(in))
	for i := range in {
		out[i] = each(in[i])
	}
	return out
}

// copyTags never returns nil, so that no tags are encoded as {}.
func copyTags(tags map[string]string) map[string]string {
	copied := make(map[string]string, len(tags))
	maps.Copy(copied, tags)
	return copied
}

func without(ids []string, id string) []string {
	return slices.DeleteFunc(ids, func(other string) bool { return other == id })
}
