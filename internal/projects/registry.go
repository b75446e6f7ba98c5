package projects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Registry keeps one cloud.Project for each token in use, so that its Machines share lists and a budget.
type Registry struct {
	secrets          *secrets.Store
	environmentToken string
	options          cloud.Options

	mu       sync.Mutex
	bySource map[Source]*member
	// lifetime is nil until Start, and for good in a short-lived command, which polls nothing.
	lifetime context.Context //nolint:containedctx // Projects come and go while Start runs.
}

type member struct {
	token   string
	project *cloud.Project
	stop    context.CancelFunc
}

// Entry is a token's source and the project that it opens.
type Entry struct {
	Source  Source
	Project *cloud.Project
}

// NewRegistry returns a registry whose projects all have the options.
func NewRegistry(store *secrets.Store, environmentToken string, options cloud.Options) *Registry {
	return &Registry{secrets: store, environmentToken: environmentToken, options: options, bySource: map[Source]*member{}}
}

// ForMachine returns the project of the Machine's token.
func (r *Registry) ForMachine(ctx context.Context, machine *machinev1.Machine) (Entry, error) {
	source, err := SourceOf(machine)
	if err != nil {
		return Entry{}, err
	}
	project, err := r.For(ctx, source)
	return Entry{Source: source, Project: project}, err
}

// For returns the project of the token that the source holds now. It never falls back to another token.
func (r *Registry) For(ctx context.Context, source Source) (*cloud.Project, error) {
	token, err := r.token(ctx, source)
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.bySource[source]; err == nil && current != nil && current.token == token {
		return current.project, nil
	}
	if !fault.Is(err, fault.Kubernetes) {
		r.drop(source)
	}
	if err != nil {
		return nil, err
	}
	for _, other := range r.bySource {
		if other.token == token {
			r.bySource[source] = other
			return other.project, nil
		}
	}
	project, err := cloud.NewProject(token, r.options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	r.bySource[source] = &member{token: token, project: project}
	r.startPolling()
	return project, nil
}

func (r *Registry) token(ctx context.Context, source Source) (string, error) {
	if source.Secret == "" {
		if r.environmentToken == "" {
			return "", fault.New(fault.SecretMissing, "tokenSecret is not set, and the provider has no %s", TokenVariable)
		}
		return strings.TrimSpace(r.environmentToken), nil
	}
	secret, err := r.secrets.Get(ctx, client.ObjectKey{Namespace: source.Namespace, Name: source.Secret}, TokenKey)
	if err != nil {
		return "", err
	}
	// Editors add a byte-order mark or a last newline.
	return strings.TrimSpace(bom.Trim(string(secret.Data[TokenKey]))), nil
}

// drop forgets the source, and stops polling with its token unless another source holds the same.
func (r *Registry) drop(source Source) {
	dropped := r.bySource[source]
	delete(r.bySource, source)
	for _, other := range r.bySource {
		if other == dropped {
			return
		}
	}
	if dropped != nil && dropped.stop != nil {
		dropped.stop()
	}
}

func (r *Registry) startPolling() {
	for _, m := range r.bySource {
		if r.lifetime != nil && m.stop == nil {
			ctx, stop := context.WithCancel(r.lifetime)
			m.stop = stop
			go m.project.Servers.Run(ctx)
		}
	}
}

// Start keeps every project's inventory current until the context ends.
func (r *Registry) Start(ctx context.Context) error {
	r.mu.Lock()
	r.lifetime = ctx
	r.startPolling()
	r.mu.Unlock()
	<-ctx.Done()
	return nil
}

// Entries returns the sources in use, in a stable order. Several may share a project.
func (r *Registry) Entries() []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := make([]Entry, 0, len(r.bySource))
	for source, m := range r.bySource {
		entries = append(entries, Entry{Source: source, Project: m.project})
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Source.Namespace, b.Source.Namespace), cmp.Compare(a.Source.Secret, b.Source.Secret))
	})
	return entries
}

// Sync opens the project of every Machine and MachineSet. A source that none of them names any more is
// kept while its token works, since leftover servers are found through it, and never raises an alert.
func (r *Registry) Sync(ctx context.Context, reader client.Reader) error {
	actual, templates, err := machines.ListWithTemplates(ctx, reader, "")
	if err != nil {
		return err
	}
	named := map[Source]bool{}
	for _, group := range [][]machinev1.Machine{actual, templates} {
		for i := range group {
			if source, err := SourceOf(&group[i]); err == nil {
				named[source] = true
			}
		}
	}
	for _, entry := range r.Entries() {
		if !named[entry.Source] && entry.Project.Access() != (cloud.Access{}) {
			r.mu.Lock()
			r.drop(entry.Source)
			r.mu.Unlock()
		} else {
			named[entry.Source] = true
		}
	}
	for source := range named {
		_, _ = r.For(ctx, source) // A missing token is reported on the Machines and sets that need it.
	}
	return nil
}
