// Package preflight keeps checking that every MachineSet, even one at zero, could make a server.
package preflight

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

const (
	// spacingsPerInterval lets a burst of changes share a round: one a second by default.
	spacingsPerInterval = 30
	// renderRetryIntervals is how long a failed render stands while nothing changes: ten minutes by default.
	renderRetryIntervals = 20
)

// Inspector checks all sets in rounds. At rest a round reads only the lists that each token keeps anyway,
// and renders nothing, so it makes the same few calls for any number of sets.
type Inspector struct {
	reader   client.Reader
	checker  speccheck.SetChecker
	events   record.EventRecorder
	interval time.Duration

	changed       chan struct{}
	secretChanges atomic.Uint64
	sets          map[types.UID]*inspection
	results       atomic.Pointer[[]Result]
}

// Result is the latest verdict on one set. It passed if there are no findings.
type Result struct {
	Set      types.NamespacedName
	Findings speccheck.Findings
}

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

	announced string
}

// New returns an inspector that reads sets from the reader's cache, and begins a round after each interval.
func New(reader client.Reader, checker speccheck.SetChecker, events record.EventRecorder, interval time.Duration) *Inspector {
	return &Inspector{reader: reader, checker: checker, events: events, interval: interval, changed: make(chan struct{}, 1)}
}

// SetChanged asks for a round soon.
func (i *Inspector) SetChanged() {
	select {
	case i.changed <- struct{}{}:
	default:
	}
}

// SecretChanged asks for a round soon that renders again. Any Secret may be one that a template selects.
func (i *Inspector) SecretChanged() {
	i.secretChanges.Add(1)
	i.SetChanged()
}

// Results returns the sets that have a verdict. It is empty before the first round.
func (i *Inspector) Results() []Result {
	if results := i.results.Load(); results != nil {
		return *results
	}
	return nil
}

// Start inspects until the context ends.
func (i *Inspector) Start(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := i.round(ctx); err != nil {
			log.FromContext(ctx).V(2).Info("Some MachineSets could not be checked; their last result stands", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(i.interval):
		case <-i.changed:
			time.Sleep(i.interval / spacingsPerInterval)
		}
	}
	return nil
}

func (i *Inspector) round(ctx context.Context) error {
	sets, err := machines.ListSets(ctx, i.reader, "")
	if err != nil {
		return err
	}
	began, checker := time.Now(), i.checker
	inspections := make(map[types.UID]*inspection, len(sets))
	var results []Result
	for n := range sets {
		set := &sets[n]
		if speccheck.Exempt(set) != "" {
			continue
		}
		known := i.inspectionOf(set, began)
		inspections[set.UID] = known
		if failure := errors.Join(known.checkSpec(ctx, &checker, set), i.checkUserData(ctx, &checker, set, known)); failure != nil {
			err = failure
		}
		if findings := slices.Concat(known.ofSpec, known.ofUserData); len(findings) > 0 || known.specChecked && !known.renderedAt.IsZero() {
			results = append(results, Result{Set: client.ObjectKeyFromObject(set), Findings: findings})
			i.announce(ctx, set, known, findings.String())
		}
	}
	i.sets = inspections
	i.results.Store(&results)
	return err
}

// inspectionOf starts afresh when the template has changed, but not when the set was only scaled.
func (i *Inspector) inspectionOf(set *machinev1.MachineSet, now time.Time) *inspection {
	known := i.sets[set.UID]
	if known != nil && equality.Semantic.DeepEqual(known.template, &set.Spec.Template) {
		return known
	}
	fresh := &inspection{template: set.Spec.Template.DeepCopy(), seenAt: now}
	if known != nil {
		fresh.announced = known.announced
	}
	return fresh
}

// checkSpec lets the last verdict stand through an outage, which neither breaks a set nor mends it.
func (known *inspection) checkSpec(ctx context.Context, checker *speccheck.SetChecker, set *machinev1.MachineSet) error {
	findings, err := checker.CheckSpec(ctx, set, known.seenAt)
	if err == nil || !known.specChecked {
		known.ofSpec, known.specChecked = findings, err == nil
	}
	return err
}

func (i *Inspector) checkUserData(ctx context.Context, checker *speccheck.SetChecker, set *machinev1.MachineSet, known *inspection) error {
	changes := i.secretChanges.Load()
	retry := len(known.ofUserData) > 0 && time.Since(known.renderedAt) > renderRetryIntervals*i.interval
	if !known.renderedAt.IsZero() && known.renderedWith == changes && !retry {
		return nil
	}
	findings, err := checker.CheckUserData(ctx, set)
	if err == nil {
		known.ofUserData, known.renderedAt, known.renderedWith = findings, time.Now(), changes
	}
	return err
}

func (i *Inspector) announce(ctx context.Context, set *machinev1.MachineSet, known *inspection, problems string) {
	if problems == known.announced {
		return
	}
	known.announced = problems
	log := log.FromContext(ctx).WithValues("machineset", set.Name, "namespace", set.Namespace)
	if problems == "" {
		log.Info("The MachineSet passes its preflight again")
		i.events.Event(set, corev1.EventTypeNormal, "PreflightPassed", "The MachineSet can make servers again")
		return
	}
	log.Info("The MachineSet fails its preflight", "problems", problems)
	i.events.Event(set, corev1.EventTypeWarning, "PreflightFailed", "The MachineSet cannot make servers: "+problems)
}
