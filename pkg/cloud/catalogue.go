package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Catalogue is a collection that changes seldom. It is listed when first needed and then kept.
// Its maps, by UUID or slug, are shared: never change one.
type Catalogue[T resource] struct {
	*mirror[T]
	maxAge time.Duration
}

func newCatalogue[T resource](options Options, list func(context.Context) ([]*T, error)) *Catalogue[T] {
	return &Catalogue[T]{mirror: newMirror(options, list), maxAge: catalogueIntervals * options.InventoryInterval}
}

// stockCatalogue is of something that the cloud always offers. An empty list of it is a failure, and is not kept.
func stockCatalogue[T resource](p *Project, path, plural string) *Catalogue[T] {
	return newCatalogue(p.options, func(ctx context.Context) ([]*T, error) {
		items, err := list(ctx, p, decodeEntry[T], path)
		if err == nil && len(items) == 0 {
			err = fault.New(fault.CloudUnavailable, "the cloud lists no %s at all", plural)
		}
		return items, err
	})
}

// catalogueAt returns the project's one catalogue of a path, which it makes at first use.
func catalogueAt[T resource](p *Project, path string, ids ...string) *Catalogue[T] {
	key := call{path: path, ids: ids}.url("")
	known, ok := p.catalogues.Load(key)
	if !ok {
		known, _ = p.catalogues.LoadOrStore(key, newCatalogue(p.options, func(ctx context.Context) ([]*T, error) {
			return list(ctx, p, decodeEntry[T], path, ids...)
		}))
	}
	return known.(*Catalogue[T])
}

// All returns the collection, up to ten minutes old. It can show that something exists, but not that it does not.
func (c *Catalogue[T]) All(ctx context.Context) (map[string]*T, error) {
	return c.Since(ctx, time.Time{})
}

// Since returns the collection from a list that began after the moment, which must come from time.Now.
func (c *Catalogue[T]) Since(ctx context.Context, moment time.Time) (map[string]*T, error) {
	return c.since(ctx, moment, c.maxAge)
}

// NetworkOf returns the network that has the UUID, or that holds the subnet with it.
func NetworkOf(networks map[string]*Network, networkOrSubnet string) *Network {
	wanted := Ref{UUID: strings.ToLower(networkOrSubnet)}
	for _, network := range networks {
		if network.UUID == wanted.UUID || slices.Contains(network.Subnets, wanted) {
			return network
		}
	}
	return nil
}

// AtHand returns the cached collection, however old, at no cloud call. It is nil before the first list.
func (c *Catalogue[T]) AtHand() map[string]*T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items
}
