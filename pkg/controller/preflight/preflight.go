// Package preflight keeps checking that every MachineSet, even one at zero, could make a server.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/informer"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// Options are the controller's parts. All but ClusterIDs are required.
type Options struct {
	// Reader is the cache of MachineSets.
	Reader  client.Reader
	Checker speccheck.SetChecker
	Events  record.EventRecorder
	// Interval is the pause between rounds.
	Interval time.Duration
	// ClusterIDs, if set, lets it warn of a set with another cluster's ID.
	ClusterIDs *clusterid.Resolver
}

// Controller checks all sets in rounds. At rest a round reads only the lists that each token keeps anyway,
// and renders nothing, so it makes the same few calls for any number of sets.
type Controller struct {
	options   Options
	durations timing.Durations
	events    *events.Recorder

	changed       chan struct{}
	secretChanges atomic.Uint64
	sets          map[types.UID]*inspection
	warned        map[types.UID]string
	results       atomic.Pointer[[]Result]
}

// Result is the latest verdict on one set.
type Result = metrics.PreflightResult

// inspection is what is known of one set.
type inspection struct {
	template *machinev1.MachineTemplateSpec
	// seenAt is when the template was first seen. Only a later list may find fault with it.
	seenAt time.Time

	ofSpec, ofUserData speccheck.Findings
	// specChecked is false until the cloud has answered for this template.
	specChecked bool
	// renderedAt is zero until it was rendered, and renderedWith counts the changes to Secrets by then.
	renderedAt   time.Time
	renderedWith uint64

	reported string
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, durations: timing.Of(timing.Intervals{Inventory: options.Interval}),
		events: events.NewRecorder(options.Events), changed: make(chan struct{}, 1),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := c.watch(ctx, mgr.GetCache()); err != nil && ctx.Err() == nil {
			return err
		}
		return c.Start(ctx)
	}))
}

func (c *Controller) watch(ctx context.Context, informers cache.Informers) error {
	setChanged := func(old, set *machinev1.MachineSet) {
		if old == nil || old.Generation != set.Generation {
			c.SetChanged()
		}
	}
	return errors.Join(
		informer.Watch(ctx, informers, &machinev1.MachineSet{}, setChanged,
			func(*machinev1.MachineSet) { c.SetChanged() }),
		informer.Watch(ctx, informers, secrets.Metadata(),
			func(_, _ *metav1.PartialObjectMetadata) { c.SecretChanged() },
			func(*metav1.PartialObjectMetadata) { c.SecretChanged() }),
	)
}

// SetChanged asks for a round soon.
func (c *Controller) SetChanged() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// SecretChanged asks for a round soon that renders again. Any Secret may be one that a template selects.
func (c *Controller) SecretChanged() {
	c.secretChanges.Add(1)
	c.SetChanged()
}

// Results returns the sets that have a verdict. It is empty before the first round.
func (c *Controller) Results() []Result {
	if results := c.results.Load(); results != nil {
		return *results
	}
	return nil
}

// Start inspects until the context ends.
func (c *Controller) Start(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := c.round(ctx); err != nil {
			log.FromContext(ctx).V(2).Info("Some MachineSets could not be checked; their last result stands", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(c.durations.Recheck):
		case <-c.changed:
			time.Sleep(c.durations.PreflightDebounce)
		}
	}
	return nil
}

func (c *Controller) round(ctx context.Context) error {
	sets, err := machines.ListSets(ctx, c.options.Reader, "")
	if err != nil {
		return err
	}
	began, checker := time.Now(), c.options.Checker
	inspections := make(map[types.UID]*inspection, len(sets))
	var results []Result
	for n := range sets {
		set := &sets[n]
		if speccheck.Exempt(set) != "" {
			continue
		}
		known := c.inspectionOf(set, began)
		inspections[set.UID] = known
		failure := errors.Join(known.checkSpec(ctx, &checker, set), c.checkUserData(ctx, &checker, set, known))
		err = cmp.Or(failure, err)
		if findings := slices.Concat(known.ofSpec, known.ofUserData); len(findings) > 0 || known.specChecked && !known.renderedAt.IsZero() {
			result := Result{Set: client.ObjectKeyFromObject(set), Findings: findings}
			if image := checker.CachedImage(set); image != nil {
				result.ImageCreatedAt = image.CreatedAt
			}
			results = append(results, result)
			c.report(ctx, set, known, findings.String())
		}
	}
	c.sets = inspections
	c.results.Store(&results)
	return errors.Join(err, c.warn(ctx, sets))
}

// inspectionOf starts afresh when the template has changed, but not when the set was only scaled.
func (c *Controller) inspectionOf(set *machinev1.MachineSet, now time.Time) *inspection {
	known := c.sets[set.UID]
	if known != nil && equality.Semantic.DeepEqual(known.template, &set.Spec.Template) {
		return known
	}
	fresh := &inspection{template: set.Spec.Template.DeepCopy(), seenAt: now}
	if known != nil {
		fresh.reported = known.reported
	}
	return fresh
}

// checkSpec lets the last verdict stand through an outage, which neither breaks a set nor fixes it.
func (known *inspection) checkSpec(
	ctx context.Context, checker *speccheck.SetChecker, set *machinev1.MachineSet,
) error {
	findings, err := checker.CheckSpec(ctx, set, known.seenAt)
	if err == nil || !known.specChecked {
		known.ofSpec, known.specChecked = findings, err == nil
	}
	return err
}

func (c *Controller) checkUserData(
	ctx context.Context, checker *speccheck.SetChecker, set *machinev1.MachineSet, known *inspection,
) error {
	changes := c.secretChanges.Load()
	retry := len(known.ofUserData) > 0 && time.Since(known.renderedAt) > c.durations.RenderRetry
	if !known.renderedAt.IsZero() && known.renderedWith == changes && !retry {
		return nil
	}
	findings, err := checker.CheckUserData(ctx, set)
	if err == nil {
		known.ofUserData, known.renderedAt, known.renderedWith = findings, time.Now(), changes
	}
	return err
}

func (c *Controller) report(ctx context.Context, set *machinev1.MachineSet, known *inspection, problems string) {
	if problems == known.reported {
		return
	}
	known.reported = problems
	event := events.Warning("PreflightFailed", "The MachineSet cannot make servers: %s", problems)
	if problems == "" {
		event = events.Normal("PreflightPassed", "The MachineSet can make servers again")
	}
	c.events.Emit(ctx, set, event)
}
