package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// catalogueIntervals is how many inventory intervals a catalogue is kept: ten minutes by default.
const catalogueIntervals = 20

// Options configure the access to the cloud. Only URL is required.
type Options struct {
	URL       string
	UserAgent string
	Clock     clock.Clock

	// CallTimeout bounds a read, CreateTimeout a server's create, and WriteTimeout any other change. Without a
	// WriteTimeout, a CallTimeout that is set bounds those too.
	CallTimeout, WriteTimeout, CreateTimeout time.Duration
	// InventoryInterval is the pause between server lists while nothing changes.
	InventoryInterval time.Duration
	// ListSpacing is the average pause between server lists that callers ask for.
	ListSpacing time.Duration
	// RetryInterval is the longest pause after failures.
	RetryInterval  time.Duration
	CallsPerSecond float64

	// Watches picks the servers that may be ours. Only their changes make the inventory poll faster, and only
	// one of them that cannot be read fails a list.
	Watches func(*Server) bool
	// AllowWrite is asked before every change. Its error stops the call.
	AllowWrite func(context.Context, Write) error
	// Observe is told of every request that was tried.
	Observe func(Request)
	// Trace is told the same, with the context of the caller.
	Trace func(context.Context, Request)
	// ServersChanged is told what a new list changed: both versions of each server that differs.
	ServersChanged func([]*Server)
	// HealthChanged is called when the server list stops being usable, fails in a new way, or is usable again.
	HealthChanged func()
}

func (o Options) withDefaults() (Options, error) {
	var err error
	o.URL, err = baseURL(o.URL)
	o.UserAgent = cmp.Or(o.UserAgent, "machine-api-provider-cloudscale")
	o.CreateTimeout = cmp.Or(o.CreateTimeout, 3*time.Minute)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, o.CallTimeout, min(2*time.Minute, o.CreateTimeout))
	o.CallTimeout = cmp.Or(o.CallTimeout, min(30*time.Second, o.CreateTimeout))
	o.InventoryInterval = cmp.Or(o.InventoryInterval, 30*time.Second)
	o.ListSpacing = cmp.Or(o.ListSpacing, min(time.Second, o.InventoryInterval/4))
	o.RetryInterval = cmp.Or(o.RetryInterval, time.Minute)
	o.CallsPerSecond = cmp.Or(o.CallsPerSecond, 25)
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	if o.Watches == nil {
		o.Watches = func(*Server) bool { return true }
	}
	if o.AllowWrite == nil {
		o.AllowWrite = func(context.Context, Write) error { return nil }
	}
	if o.Observe == nil {
		o.Observe = func(Request) {}
	}
	if o.Trace == nil {
		o.Trace = func(context.Context, Request) {}
	}
	if o.ServersChanged == nil {
		o.ServersChanged = func([]*Server) {}
	}
	if o.HealthChanged == nil {
		o.HealthChanged = func() {}
	}
	return o, err
}

// Project is the cloud as one API token sees it.
type Project struct {
	Servers      *Inventory
	Flavors      *Catalogue[Flavor]
	Images       *Catalogue[Image]
	CustomImages *Catalogue[CustomImage]
	ImageImports *Catalogue[ImageImport]
	Networks     *Catalogue[Network]
	Groups       *Catalogue[ServerGroup]
	Volumes      *Catalogue[Volume]

	options             Options
	token, fingerprint  string
	http, singleUseHTTP *http.Client
	rateLimit           *rateLimit
	// catalogues holds the Catalogues of catalogueAt by their paths.
	catalogues sync.Map
	// deleted holds the UUIDs of the servers that were last deleted through this token.
	deleted *lru.Cache

	readsRefused, writesRefused atomic.Bool
}

// NewProject returns the access through one token. Space around the token is dropped.
func NewProject(token string, options Options) (*Project, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.New(fault.Credentials, "the API token is empty, or holds spaces or characters that no token has")
	}
	digest := sha256.Sum256([]byte("machine-api-provider-cloudscale\x00" + token))
	p := &Project{
		options: options, token: token, fingerprint: hex.EncodeToString(digest[:6]),
		http: newHTTPClient(true), singleUseHTTP: newHTTPClient(false), rateLimit: newRateLimit(options),
		deleted: lru.New(1024),
	}
	p.Servers = newInventory(options, func(ctx context.Context) ([]*Server, error) {
		return list(ctx, p, p.decodeServer, "/v1/servers")
	})
	p.Flavors = stockCatalogue[Flavor](p, "/v1/flavors", "flavors")
	p.Images = stockCatalogue[Image](p, "/v1/images", "stock images")
	p.CustomImages = catalogueAt[CustomImage](p, "/v1/custom-images")
	p.ImageImports = newCatalogue(options, p.listImports)
	p.Networks = catalogueAt[Network](p, "/v1/networks")
	p.Groups = catalogueAt[ServerGroup](p, "/v1/server-groups")
	p.Volumes = catalogueAt[Volume](p, "/v1/volumes")
	return p, nil
}

// Fingerprint identifies the token without revealing it. It is stored on Machines, so it never changes.
func (p *Project) Fingerprint() string { return p.fingerprint }

// Paused returns an error while the token sits out a pause that the API asked for, if only of creates.
func (p *Project) Paused() error { return p.rateLimit.paused(http.MethodPost) }

// Access is what the API's latest answers say about a token.
type Access struct {
	ReadsRefused bool
	// WritesRefused stays set until a write succeeds: reads say nothing about it.
	WritesRefused bool
}

// Access reports the token's health at no cloud call.
func (p *Project) Access() Access {
	return Access{ReadsRefused: p.readsRefused.Load(), WritesRefused: p.writesRefused.Load()}
}

func (p *Project) learnAccess(method string, failure *Error) {
	refused := &p.writesRefused
	if method == http.MethodGet {
		refused = &p.readsRefused
	}
	switch {
	case failure == nil:
		refused.Store(false)
	case failure.classified.Class == fault.Credentials:
		refused.Store(true)
	}
}
