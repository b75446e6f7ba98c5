// Package doctor checks, live and without changing anything, that a cluster could make and replace Machines.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Verdict is the result of one check.
type Verdict string

// The verdicts. Unknown means that the check could not be made.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
	Unknown Verdict = "unknown"
)

// Check is one thing that was looked at.
type Check struct {
	// Area is token, project, machineset, machine, provider, safety, companions or metrics.
	Area    string  `json:"area"`
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

// Result is every check.
type Result struct {
	Checks []Check `json:"checks"`
}

// Count returns how many checks have the verdict.
func (r Result) Count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r.Checks), func(check Check) bool { return check.Verdict != verdict }))
}

// Options add to what the cluster tells.
type Options struct {
	// TokenSecrets are checked besides those that the Machines and MachineSets name.
	TokenSecrets []string
	Monitoring   *monitoring.Flags
}

type doctor struct {
	Result
	session *live.Session
	fleet   live.Fleet
	began   time.Time
	// tokenFailed is set once a token could not list its servers.
	tokenFailed bool
}

func newDoctor(ctx context.Context, session *live.Session) (*doctor, error) {
	began := time.Now()
	fleet, err := session.Fleet(ctx)
	return &doctor{session: session, fleet: fleet, began: began}, err
}

// add records checks of one subject.
type add func(verdict Verdict, fix, format string, args ...any)

func (d *doctor) about(area, subject string) add {
	d.session.Progress.Step("Checking %s %s", area, subject)
	return func(verdict Verdict, fix, format string, args ...any) {
		d.Checks = append(d.Checks, Check{Area: area, Subject: subject, Verdict: verdict, Detail: fmt.Sprintf(format, args...), Fix: fix})
	}
}

// Run fails only if the Machines cannot be read or a flag is wrong. Any other obstacle makes a check Unknown.
func Run(ctx context.Context, session *live.Session, options Options) (Result, error) {
	endpoints, err := options.Monitoring.Sources()
	if err != nil {
		return Result{}, err
	}
	d, err := newDoctor(ctx, session)
	if err != nil {
		return Result{}, err
	}
	d.checkTokens(ctx, options.TokenSecrets)
	d.checkSets(ctx)
	d.checkClusterID(ctx)
	d.checkProvider(ctx)
	d.checkSwitches(ctx)
	d.checkCompanions(ctx)
	d.checkMetrics(ctx, options.Monitoring, endpoints)
	return d.Result, ctx.Err()
}

func (d *doctor) checkTokens(ctx context.Context, further []string) {
	session, sources := d.session, d.fleet.Sources()
	for _, name := range further {
		if source := (projects.Source{Namespace: session.Namespace, Secret: name}); !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 {
		d.about("token", "none")(Warning, "Check -n, or name a token with --token-secret.", "no Machine or MachineSet in namespace %s names a token", session.Namespace)
	}
	for _, source := range sources {
		d.checkToken(ctx, source)
	}
}

func (d *doctor) checkToken(ctx context.Context, source projects.Source) {
	token := d.about("token", source.String())
	entry, servers, err := d.session.Servers(ctx, source, d.began)
	d.tokenFailed = d.tokenFailed || err != nil
	switch {
	case fault.Is(err, fault.Credentials), fault.Is(err, fault.SecretMissing) && source.Secret != "":
		token(Failed, "Put a read-write API token under the key "+projects.TokenKey+".", "%v", err)
		return
	case err != nil:
		token(Unknown, "", "%v", err)
		return
	}

	var (
		refused, unproven error
		bound, seen       int
	)
	for _, machine := range d.fleet.WithTemplates() {
		if theirs, err := projects.SourceOf(machine); err != nil || theirs != source {
			continue
		}
		if machines.BlockedBy(machine, fault.Credentials) {
			refused = fmt.Errorf("Machine %s: %w", machine.Name, machines.Blocked(machine))
		}
		uuid := machines.ServerUUID(machine)
		if uuid != "" {
			bound++
		}
		if servers.Get(uuid) != nil {
			seen++
		} else if unproven == nil {
			unproven = d.session.Prover.Prove(ctx, machine, entry, servers)
		}
	}
	if refused != nil {
		token(Failed, "Replace a read-only token by a read-write one.", "it can read, but the provider reports a refusal for %v", refused)
	} else {
		token(OK, "", "accepted for reading, fingerprint %s; only a write can show that it may write", entry.Project.Fingerprint())
	}

	project := d.about("project", source.String())
	switch {
	case fault.Is(unproven, fault.ProjectUnverified):
		project(Failed, "", "%v", unproven)
	case unproven != nil:
		project(Unknown, "", "%v", unproven)
	case seen < bound:
		project(Warning, "oc cloudscale status shows which.", "it sees the servers of only %d of its %d Machines", seen, bound)
	case bound == 0:
		project(OK, "", "nothing speaks against it; no Machine has a server yet")
	default:
		project(OK, "", "it sees the servers of its %s", console.Count(bound, "Machine"))
	}
}

func (d *doctor) checkSets(ctx context.Context) {
	preflight := d.session.Preflight()
	defer preflight.Close()
	for i := range d.fleet.Sets {
		set := &d.fleet.Sets[i]
		report, before := d.about("machineset", set.Name), len(d.Checks)
		if why := speccheck.Exempt(set); why != "" {
			report(OK, "", "makes no servers, as %s", why)
			continue
		}
		findings, err := preflight.Check(ctx, set)
		for _, finding := range findings {
			report(Failed, "", "%s", finding.Problem)
		}
		for _, warning := range machines.Warnings(machines.FromTemplate(set)) {
			report(Warning, "", "%s", warning)
		}
		if err != nil {
			report(Unknown, "", "%v", err)
		} else if len(d.Checks) == before {
			report(OK, "", "the cloud has all that it names, and its user data renders")
		}
	}
}
