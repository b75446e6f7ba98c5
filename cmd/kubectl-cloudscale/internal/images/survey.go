// Package images lists, imports and prunes the custom images that servers boot from.
package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Manager works on the projects that a cluster's tokens open.
type Manager struct {
	Session *live.Session
	Clock   clock.Clock
	// TokenSecret, if set, stands in for the tokens of the Machines and MachineSets.
	TokenSecret string
}

// access is one project and the way into it.
type access struct {
	project *cloud.Project
	// sources all open the project. The first is the one in use.
	sources []projects.Source
}

// survey is a project and the cluster, read afresh.
type survey struct {
	access
	// images are newest first.
	images  []*cloud.ImageDetails
	imports []*cloud.ImportDetails
	servers []*cloud.ServerOrigin
	specs   []spec
}

// surveyAll fails if any project cannot be read: a short list would pass for a whole one.
func (m Manager) surveyAll(ctx context.Context) ([]*survey, error) {
	sources, err := m.sources(ctx)
	if err != nil {
		return nil, err
	}
	var surveys []*survey
	for _, source := range sources {
		entry, err := m.Session.Open(ctx, source)
		if err != nil {
			return nil, err
		}
		s, err := m.readCloud(ctx, access{entry.Project, []projects.Source{source}})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(surveys, s.sameProject); i >= 0 {
			surveys[i].sources = append(surveys[i].sources, source)
		} else {
			surveys = append(surveys, s)
		}
	}
	return surveys, m.readCluster(ctx, surveys...)
}

func (m Manager) sources(ctx context.Context) ([]projects.Source, error) {
	if name := strings.TrimSpace(m.TokenSecret); name != "" {
		return []projects.Source{{Namespace: m.Session.Namespace, Secret: name}}, nil
	}
	fleet, err := m.Session.Fleet(ctx)
	sources := fleet.Sources()
	if err == nil && len(sources) == 0 {
		err = fmt.Errorf("no Machine or MachineSet in namespace %s names a token; give --token-secret",
			m.Session.Namespace)
	}
	return sources, err
}

func (m Manager) surveyAgain(ctx context.Context, to access) (*survey, error) {
	s, err := m.readCloud(ctx, to)
	if err != nil {
		return nil, err
	}
	return s, m.readCluster(ctx, s)
}

// readCloud reads the imports before the images, so that one which ends meanwhile is in at least one list.
func (m Manager) readCloud(ctx context.Context, to access) (*survey, error) {
	m.Session.Progress.Step("Listing the images and servers of the token in %s", to.sources[0])
	s := &survey{access: to}
	var err error
	if s.imports, err = to.project.ListImports(ctx); err == nil {
		s.images, err = to.project.ListCustomImages(ctx)
	}
	if err == nil {
		s.servers, err = to.project.ListServerOrigins(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("with the token in %s: %w", to.sources[0], err)
	}
	slices.SortFunc(s.images, func(a, b *cloud.ImageDetails) int {
		return bootimage.NewestFirst(&a.CustomImage, &b.CustomImage)
	})
	return s, nil
}

// readCluster reads all namespaces, since a spec in any of them may name an image by UUID.
func (m Manager) readCluster(ctx context.Context, surveys ...*survey) error {
	m.Session.Progress.Step("Reading the Machines and MachineSets of all namespaces")
	var (
		fleet live.Fleet
		err   error
	)
	if fleet.Machines, err = machines.List(ctx, m.Session.Client, ""); err != nil {
		return err
	}
	if fleet.Sets, err = machines.ListSets(ctx, m.Session.Client, ""); err != nil {
		return err
	}
	for _, s := range surveys {
		s.specs = m.specsOf(fleet, s)
	}
	return nil
}

// sameProject goes by what both tokens see, as the API does not name a token's project.
func (s *survey) sameProject(other *survey) bool {
	return s.project == other.project ||
		slices.ContainsFunc(s.images, func(image *cloud.ImageDetails) bool { return other.image(image.UUID) != nil }) ||
		slices.ContainsFunc(s.servers, func(own *cloud.ServerOrigin) bool { return other.server(own.UUID) != nil })
}

func first[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}

func (s *survey) image(uuid string) *cloud.ImageDetails {
	return first(s.images, func(image *cloud.ImageDetails) bool { return image.UUID == uuid })
}

func (s *survey) server(uuid string) *cloud.ServerOrigin {
	return first(s.servers, func(server *cloud.ServerOrigin) bool { return server.UUID == uuid })
}

func (s *survey) importOf(uuid string) *cloud.ImportDetails {
	return first(s.imports, func(i *cloud.ImportDetails) bool { return i.UUID == uuid })
}

// matching returns the images with the slug or UUID that a spec's image names, newest first.
func (s *survey) matching(name string) []*cloud.ImageDetails {
	return s.imagesWhere(func(image *cloud.ImageDetails) bool { return bootimage.Names(name, &image.CustomImage) })
}

func (s *survey) imagesWhere(matches func(*cloud.ImageDetails) bool) []*cloud.ImageDetails {
	return slices.DeleteFunc(slices.Clone(s.images), func(image *cloud.ImageDetails) bool { return !matches(image) })
}

// winner returns the image that the slug stands for, or nil.
func (s *survey) winner(slug string) *cloud.ImageDetails {
	if matches := s.matching(bootimage.Prefix + slug); len(matches) > 0 {
		return matches[0]
	}
	return nil
}

func zonesOf(image *cloud.ImageDetails) []string {
	zones := []string{}
	for _, zone := range image.Zones {
		zones = append(zones, zone.Slug)
	}
	slices.Sort(zones)
	return zones
}

// AllowWrite returns an error during a freeze, and while the breaker is open: when servers vanish in numbers,
// a list of them cannot show which images and zones are in use.
func (m Manager) AllowWrite(ctx context.Context) error {
	return cmp.Or(m.Session.Switches.Frozen(ctx), m.Session.Switches.BreakerOpen(ctx, m.Session.Namespace))
}
