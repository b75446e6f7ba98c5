// Package speccheck checks a providerSpec against what the cloud offers, from shared catalogues.
package speccheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// Result is what a spec names that the token's project lacks.
type Result struct {
	Problems providerspec.Problems
	// provisional counts those of them that may clear by themselves.
	provisional int
}

// Err returns nil if there is no problem. Its class fails a Machine only if one of them is certain.
func (r Result) Err() error {
	switch len(r.Problems) {
	case 0:
		return nil
	case r.provisional:
		return fault.New(fault.NotFound, "%s", r.Problems)
	default:
		return fault.New(fault.InvalidSpec, "%s", r.Problems)
	}
}

// Check judges the spec. A problem is reported only from a list that began after the moment, which must
// come from time.Now or be zero for any cached list.
func Check(ctx context.Context, project *cloud.Project, spec providerspec.Spec, moment time.Time) (Result, error) {
	c := &checker{project: project, spec: spec, moment: moment}
	c.consult(ctx, c.flavor)
	if len(c.Problems) > 0 && c.Problems[0].Field == "zone" {
		c.spec.Zone = "" // Everything else would be reported as in the wrong zone.
	}
	if bootimage.IsCustom(spec.Image) {
		c.consult(ctx, c.customImage)
	} else {
		c.consult(ctx, c.stockImage)
	}
	if slices.ContainsFunc(spec.Interfaces, func(nic providerspec.Interface) bool { return !nic.IsPublic() }) {
		c.consult(ctx, c.interfaces)
	}
	if len(spec.ServerGroups) > 0 {
		c.consult(ctx, c.serverGroups)
	}
	if c.err != nil {
		return Result{}, c.err
	}
	return c.Result, nil
}

type checker struct {
	Result
	project *cloud.Project
	spec    providerspec.Spec
	moment  time.Time
	err     error
}

// freshness is how new a list has to be.
type freshness int

const (
	cached freshness = iota
	afterMoment
	recent
)

type catalogue[T any] interface {
	Since(context.Context, time.Time) (map[string]*T, error)
	Recent(context.Context) (map[string]*T, error)
}

func read[T any](ctx context.Context, from catalogue[T], fresh freshness, moment time.Time) (map[string]*T, error) {
	switch fresh {
	case cached:
		return from.Since(ctx, time.Time{})
	case afterMoment:
		return from.Since(ctx, moment)
	default:
		return from.Recent(ctx)
	}
}

// consult judges by the cached list, and again by a fresh one if that finds fault. A provisional problem
// needs a recent list, so that it does not outlast its cause by the ten minutes that a list is kept.
func (c *checker) consult(ctx context.Context, judge func(context.Context, freshness) error) {
	before := c.Result
	for fresh := cached; fresh <= recent && c.err == nil; fresh++ {
		c.Result = before
		c.err = judge(ctx, fresh)
		if len(c.Problems) == len(before.Problems) || fresh == afterMoment && c.provisional == before.provisional {
			return
		}
	}
}

func (c *checker) report(field, suggestion, format string, args ...any) {
	c.Problems = append(c.Problems,
		providerspec.Problem{Field: field, Message: fmt.Sprintf(format, args...), Suggestion: suggestion})
}

// doubt makes the latest problem provisional, and says why.
func (c *checker) doubt(why string) {
	c.Problems[len(c.Problems)-1].Suggestion = why + ", so a new Machine waits"
	c.provisional++
}

// outside reports whether the spec's zone is not among the zones. An empty list says nothing.
func (c *checker) outside(zones ...cloud.Slug) bool {
	return c.spec.Zone != "" && len(zones) > 0 && !slices.Contains(zones, cloud.Slug{Slug: c.spec.Zone})
}

// closest suggests the nearest of the choices, if one is near enough to be what was meant.
func closest(given string, choices []string) string {
	best, bestDistance := "", len(given)/3+2
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if distance := levenshtein.ComputeDistance(strings.ToLower(given), choice); distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}
