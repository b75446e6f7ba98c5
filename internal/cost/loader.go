package cost

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// repeatWarnings is well within the hour for which Kubernetes keeps an event by default.
const repeatWarnings = 30 * time.Minute

// Options are a Loader's parts.
type Options struct {
	// Cache holds the Machines and MachineSets. Live must ask the API server.
	Cache, Live client.Reader
	Namespace   string
	Projects    *projects.Registry
	Events      record.EventRecorder
	Clock       clock.PassiveClock
	Interval    time.Duration
}

// Loader keeps the settings current. It polls: a watch without the right to it would keep the provider from starting.
type Loader struct {
	options Options
	events  *events.Recorder

	// These belong to the goroutine that loads.
	warnings []events.Event
	warnedAt time.Time
	failing  bool

	mu       sync.Mutex
	settings Settings
}

// NewLoader returns a loader that knows no settings yet.
func NewLoader(options Options) *Loader {
	return &Loader{options: options, events: events.NewRecorder(options.Events)}
}

// Settings returns what was last read. It is shared: never change it.
func (l *Loader) Settings() Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settings
}

// Start loads until the context ends.
func (l *Loader) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, l.Load, l.options.Interval)
	return nil
}

// Load reads the ConfigMap once. While the API server fails, the last settings stand.
func (l *Loader) Load(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	configMap := &corev1.ConfigMap{}
	err := l.options.Live.Get(ctx, client.ObjectKey{Namespace: l.options.Namespace, Name: ConfigMapName}, configMap)
	l.logFailure(ctx, client.IgnoreNotFound(err))
	var settings Settings
	switch {
	case err == nil:
		settings = Parse(configMap)
		l.checkProject(ctx, &settings)
		l.report(ctx, configMap, l.warningsOf(settings))
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		l.warnings = nil
	default:
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settings = settings
}

// logFailure logs once, as a Role from an earlier release refuses every read, whether or not there is a ConfigMap.
func (l *Loader) logFailure(ctx context.Context, err error) {
	if err != nil && !l.failing {
		log.FromContext(ctx).Info("Cannot read the optional prices and quota", "configMap", ConfigMapName, "error", err)
	}
	l.failing = err != nil
}

func (l *Loader) checkProject(ctx context.Context, settings *Settings) {
	if settings.Quota == nil {
		return
	}
	// Just after a start, the token that the quota names may not be open yet.
	if l.options.Projects.Sync(ctx, l.options.Cache) != nil {
		return
	}
	if _, err := settings.Quota.project(l.options.Projects.Entries()); err != nil {
		settings.Quota, settings.Problems[quotaKey] = nil, keyError(quotaKey, err)
	}
}

func (l *Loader) warningsOf(settings Settings) []events.Event {
	var warnings []events.Event
	for _, key := range slices.Sorted(maps.Keys(settings.Problems)) {
		if problem := settings.Problems[key]; problem != nil {
			warnings = append(warnings, events.Warning("InvalidCostSettings", "The %s", problem))
		}
	}
	if settings.Prices == nil {
		return warnings
	}
	// A misspelt flavor leaves the real one to the rates. It is no error, as flavors are withdrawn.
	if unknown := unknownFlavors(settings.Prices, l.options.Projects.Entries()); len(unknown) > 0 {
		warnings = append(warnings, events.Warning("UnknownFlavorPriced",
			"ConfigMap %s has prices for flavors that the cloud does not offer and no server has: %.200s",
			ConfigMapName, strings.Join(unknown, ", ")))
	}
	return warnings
}

// unknownFlavors is empty until the flavors have been listed.
func unknownFlavors(prices *Prices, entries []projects.Entry) []string {
	offered, unknown := map[string]*cloud.Flavor{}, maps.Clone(prices.Flavors)
	for _, entry := range entries {
		maps.Copy(offered, entry.Project.Flavors.AtHand())
		listed, _, _ := entry.Project.Servers.Cached()
		for server := range listed.All() {
			delete(unknown, server.Flavor.Slug)
		}
	}
	maps.DeleteFunc(unknown, func(slug string, _ float64) bool { return len(offered) == 0 || offered[slug] != nil })
	return slices.Sorted(maps.Keys(unknown))
}

func (l *Loader) report(ctx context.Context, configMap *corev1.ConfigMap, warnings []events.Event) {
	switch {
	case len(warnings) == 0 && len(l.warnings) > 0:
		l.events.Emit(ctx, configMap, events.Normal("CostSettingsValid", "ConfigMap %s is valid now", ConfigMapName))
	case !slices.Equal(warnings, l.warnings) || l.options.Clock.Since(l.warnedAt) >= repeatWarnings:
		l.events.Emit(ctx, configMap, warnings...)
		l.warnedAt = l.options.Clock.Now()
	}
	l.warnings = warnings
}
