package machinesets

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// longestValue is far above any real setting, and keeps messages that quote one short.
const longestValue = 256

// Annotations reads the settings of a feature, and collects what is wrong with them.
type Annotations struct {
	unread   map[string]string
	problems []string
}

// Read returns the set's annotations of the feature, and of those that go with it.
func (f Feature) Read(set metav1.Object, with ...Feature) *Annotations {
	unread, features := maps.Clone(set.GetAnnotations()), append(with, f)
	maps.DeleteFunc(unread, func(key, _ string) bool {
		return !slices.ContainsFunc(features, func(f Feature) bool { return strings.HasPrefix(key, string(f)) })
	})
	return &Annotations{unread: unread}
}

// Reject records a problem.
func (a *Annotations) Reject(key, format string, args ...any) {
	a.problems = append(a.problems, "annotation "+key+" "+fmt.Sprintf(format, args...))
}

// Ignore marks an annotation as known.
func (a *Annotations) Ignore(key string) { delete(a.unread, key) }

// Text returns the value without space around it, and whether there is one. An empty value is a problem:
// a template that failed to fill it in must not lift a restriction.
func (a *Annotations) Text(key string) (string, bool) {
	value, set := a.unread[key]
	a.Ignore(key)
	switch value = strings.TrimSpace(value); {
	case set && value == "":
		a.Reject(key, "is empty: give a value or remove it")
	case len(value) > longestValue:
		a.Reject(key, "is longer than %d characters", longestValue)
	default:
		return value, set
	}
	return "", false
}

// Words returns the words of a list that is separated by commas, each of which must be one of the choices.
func (a *Annotations) Words(key string, choices ...string) []string {
	text, _ := a.Text(key)
	words := machines.Words(text)
	for _, word := range words {
		if !slices.Contains(choices, word) {
			a.Reject(key, "may list %s, but not %q", strings.Join(choices, ", "), word)
		}
	}
	return words
}

// Choice returns the value in lower case, which must be one of the choices. The first is the default.
func (a *Annotations) Choice(key string, choices ...string) string {
	text, set := a.Text(key)
	if choice := strings.ToLower(text); slices.Contains(choices, choice) {
		return choice
	}
	if set {
		a.Reject(key, "must be %s, not %q", strings.Join(choices, " or "), text)
	}
	return choices[0]
}

// Duration returns a duration of at least a second, or the fallback.
func (a *Annotations) Duration(key string, fallback time.Duration) time.Duration {
	text, set := a.Text(key)
	duration, err := time.ParseDuration(text)
	if err == nil && duration >= time.Second {
		return duration
	}
	if set {
		a.Reject(key, "must be a duration of a second or more, such as 45m or 4h, not %q", text)
	}
	return fallback
}

// Err returns all problems. An annotation that nobody read is one, as it is probably a misspelt restriction.
func (a *Annotations) Err() error {
	for _, key := range slices.Sorted(maps.Keys(a.unread)) {
		a.Ignore(key)
		a.Reject(key, "is unknown")
	}
	if len(a.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(a.problems, "; "))
}

// Autoscaled reports whether a MachineAutoscaler has put its limits on the set.
func Autoscaled(set metav1.Object) bool {
	return set.GetAnnotations()["machine.openshift.io/cluster-api-autoscaler-node-group-max-size"] != ""
}
