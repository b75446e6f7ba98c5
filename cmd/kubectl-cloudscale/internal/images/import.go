package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	pollInterval = 2 * time.Second
	// listLag is how long an import or an image may take to show in its list.
	listLag = time.Minute

	seeList = "'oc cloudscale images list' shows it"
)

// Import sends the import once, unless it is under way already, and waits for its end. It reviews the plan afresh
// first. A refusal, and an import that the cloud has failed, show in the plan and are no error.
func (m Manager) Import(ctx context.Context, plan *Plan, timeout time.Duration) error {
	if plan.Import == nil {
		if err := m.start(ctx, plan); err != nil || len(plan.Refusals) > 0 {
			return err
		}
	}
	began, failed := m.Clock.Now(), false
	err := m.poll(ctx, timeout, func() (bool, error) {
		m.Session.Progress.Step("Importing %s (%s)", plan.Name, duration.HumanDuration(m.Clock.Since(began)))
		current, err := plan.access.project.GetImport(ctx, plan.Import.UUID)
		if err != nil {
			return false, err
		}
		plan.Import, failed = new(describeImport(current)), current.Failed()
		return !current.InProgress(), nil
	})
	if err != nil {
		return fmt.Errorf("stopped waiting for import %s: %w. It goes on in the cloud, and %s",
			plan.Import.UUID, err, seeList)
	} else if failed {
		return nil
	}
	return m.verify(ctx, plan)
}

// Failed reports whether the import was refused, or ended without an image.
func (p *Plan) Failed() bool {
	return len(p.Refusals) > 0 || p.Import != nil && cloud.ImageImport{Status: p.Import.Status}.Failed()
}

func (m Manager) start(ctx context.Context, plan *Plan) error {
	before, err := m.surveyAgain(ctx, plan.access)
	if err != nil {
		return err
	}
	if plan.review(before, m.Clock.Now()); plan.Import != nil || len(plan.Refusals) > 0 {
		return nil
	}
	if err := m.AllowWrite(ctx); err != nil {
		return err
	}
	m.Session.Progress.Step("Starting the import")
	started, err := before.project.ImportImage(ctx, cloud.ImportRequest{
		URL: plan.options.URL, Name: plan.Name, Slug: plan.Slug, Zones: plan.Zones, SourceFormat: plan.Format,
		UserDataHandling: plan.UserDataHandling, FirmwareType: plan.Firmware, Tags: cloud.Tags{slugTag: plan.Slug},
	})
	if cloud.HadNoEffect(err) {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if err != nil {
		if started = m.findUnanswered(ctx, plan, before); started == nil {
			return fmt.Errorf("%w. The import was not sent again, as it may have started. If so, %s", err, seeList)
		}
	}
	plan.Import = new(describeImport(started))
	m.Session.Progress.Done("Started import %s. It goes on if this command is stopped.", started.UUID)
	return nil
}

// findUnanswered looks for the import whose answer was lost.
func (m Manager) findUnanswered(ctx context.Context, plan *Plan, before *survey) (found *cloud.ImportDetails) {
	// Whatever ends the search, the caller reports the lost answer.
	_ = m.poll(ctx, listLag, func() (bool, error) {
		m.Session.Progress.Step("No clear answer came; looking for the import")
		imports, err := before.project.ListImports(ctx)
		found = first(imports, func(i *cloud.ImportDetails) bool {
			return before.importOf(i.UUID) == nil && i.Name == plan.Name && i.IsOf(plan.options.URL)
		})
		return found != nil, err
	})
	return found
}

// verify checks that new servers will get the image, in every zone of the plan.
func (m Manager) verify(ctx context.Context, plan *Plan) error {
	var s *survey
	err := m.poll(ctx, listLag, func() (_ bool, err error) {
		s, err = m.readCloud(ctx, plan.access)
		return err == nil && s.image(plan.Import.UUID) != nil, err
	})
	if err != nil {
		return fmt.Errorf("the import has ended, but its image is not listed: %w", err)
	}
	image, name := s.image(plan.Import.UUID), bootimage.Prefix+plan.Slug
	if s.winner(plan.Slug) != image {
		return fmt.Errorf("the image was imported, but %s does not stand for it; %s", name, seeList)
	}
	if zones := strings.Join(zonesOf(image), ", "); zones != strings.Join(plan.Zones, ", ") {
		return fmt.Errorf("the image was imported and has taken %s, but its zones are %s, not %s",
			name, cmp.Or(zones, "unknown"), strings.Join(plan.Zones, ", "))
	}
	return nil
}

// poll outlasts failed reads: the API gives 404 or 500 for an import that it does not know yet.
func (m Manager) poll(ctx context.Context, timeout time.Duration, done func() (bool, error)) error {
	deadline := m.Clock.Now().Add(timeout)
	for {
		finished, err := done()
		left, pause := deadline.Sub(m.Clock.Now()), pollInterval
		switch {
		case finished:
			return nil
		case ctx.Err() != nil:
			return errInterrupted
		case fault.Is(err, fault.Credentials):
			return err
		case left <= 0:
			return cmp.Or(err, fmt.Errorf("%s have passed", duration.HumanDuration(timeout)))
		case err != nil:
			pause = max(pause, fault.Of(err).RetryAfter)
		}
		select {
		case <-ctx.Done():
			return errInterrupted
		case <-m.Clock.After(min(pause, left)):
		}
	}
}

var errInterrupted = errors.New("interrupted")
