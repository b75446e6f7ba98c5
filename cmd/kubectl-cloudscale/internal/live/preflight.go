package live

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Preflight checks MachineSets as the provider's own preflight does.
type Preflight struct {
	session *Session
	checker speccheck.SetChecker
}

// Preflight returns a checker, which must be closed.
func (s *Session) Preflight() *Preflight {
	checker := speccheck.SetChecker{Projects: s.Projects, Secrets: s.Secrets, Renderer: userdata.NewRenderer()}
	return &Preflight{s, checker}
}

// Close ends the process that renders user data.
func (p *Preflight) Close() { p.checker.Renderer.Close() }

// Check returns what is wrong with the set. With an error, some checks could not be made.
func (p *Preflight) Check(ctx context.Context, set *machinev1.MachineSet) (speccheck.Findings, error) {
	// The provider's own variable cannot be seen from here, and its lack says nothing about the set.
	if source, err := projects.SourceOf(machines.FromTemplate(set)); err == nil && source.Secret == "" {
		if _, err := p.session.Open(ctx, source); err != nil {
			return nil, err
		}
	}
	return p.checker.Check(ctx, set, time.Time{})
}
