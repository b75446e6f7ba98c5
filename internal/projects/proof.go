package projects

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// TrustAnnotation on a Machine, holding a token's fingerprint, overrides the proof for that token where nothing
// else can.
const TrustAnnotation = machines.AnnotationPrefix + "trust-project"

// Prover decides whether a token is of the project that a Machine's server is, or would be, in. Through
// a token of another project every server looks deleted.
type Prover struct {
	reader client.Reader
	clock  clock.PassiveClock
	// maxAge is how long evidence is reused, so that a wrong token does not cost a list of Machines for each.
	maxAge time.Duration

	mu   sync.Mutex
	seen map[question]evidence
}

// question asks the Machines of a source about a token.
type question struct {
	source      Source
	fingerprint string
}

// evidence is their answer.
type evidence struct {
	at time.Time
	// recorded: some Machine has a server.
	recorded bool
	// visible: the token sees, or saw, one of these servers.
	visible bool
	// independent: it did not make that server itself. A wrong token sees its own servers too.
	independent bool
}

// NewProver returns a prover that reads Machines through the reader.
func NewProver(reader client.Reader, clock clock.PassiveClock, maxAge time.Duration) *Prover {
	return &Prover{reader: reader, clock: clock, maxAge: maxAge, seen: map[question]evidence{}}
}

// Prove returns nil if what the token does not see can be taken not to exist.
func (p *Prover) Prove(ctx context.Context, machine *machinev1.Machine, entry Entry, servers cloud.Snapshot) error {
	fingerprint, status := entry.Project.Fingerprint(), machines.Status(machine)
	usedBefore := status.SeenWith
	if usedBefore == "" && status.Attempt != nil {
		usedBefore = status.Attempt.SentWith
	}
	if usedBefore == fingerprint || strings.TrimSpace(machine.Annotations[TrustAnnotation]) == fingerprint {
		return nil
	}

	// Once the server was seen, its own network counts and the spec's does not: that may have been edited.
	networks := specNetworks(machine)
	if status.SeenWith != "" {
		networks = slices.DeleteFunc([]string{status.Network}, func(uuid string) bool { return uuid == "" })
	}
	if seen, err := seesAny(ctx, entry.Project, networks); seen || err != nil {
		return err
	}

	// After an edit of tokenSecret, the new Secret's Machines may well be in another project.
	home := entry.Source
	if usedBefore != "" {
		home.Secret = status.TokenSecret
	}
	others, err := p.evidence(ctx, question{home, fingerprint}, servers)
	firstCreate := usedBefore == "" && !machines.Provisioned(machine)
	switch {
	case err != nil:
		return err
	case others.independent, firstCreate && others.visible, firstCreate && !others.recorded && len(networks) == 0:
		return nil
	}
	unseen := "none of this cluster's servers"
	if len(networks) > 0 {
		unseen += " and not the network or subnet " + networks[0] + " (interfaces)"
	}
	return fault.New(fault.ProjectUnverified,
		"the token in %s may be of another project: it sees %s. Fix the token, or vouch for it by annotating the Machine with %s=%s",
		entry.Source, unseen, TrustAnnotation, fingerprint)
}

func specNetworks(machine *machinev1.Machine) []string {
	var uuids []string
	for _, nic := range machines.Spec(machine).Spec.Interfaces {
		if nic.IsPublic() {
			continue
		}
		uuids = append(uuids, nic.NetworkUUID)
		for _, address := range nic.Addresses {
			uuids = append(uuids, address.SubnetUUID)
		}
	}
	return slices.DeleteFunc(uuids, func(uuid string) bool { return uuid == "" })
}

func seesAny(ctx context.Context, project *cloud.Project, networksOrSubnets []string) (bool, error) {
	if len(networksOrSubnets) == 0 {
		return false, nil
	}
	networks, err := project.Networks.All(ctx)
	for _, uuid := range networksOrSubnets {
		if cloud.NetworkOf(networks, uuid) != nil {
			return true, nil
		}
	}
	return false, err
}

func (p *Prover) evidence(ctx context.Context, asked question, servers cloud.Snapshot) (evidence, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.seen, func(_ question, known evidence) bool { return p.clock.Since(known.at) >= p.maxAge })
	if known, ok := p.seen[asked]; ok {
		return known, nil
	}
	fleet, err := machines.List(ctx, p.reader, asked.source.Namespace)
	if err != nil {
		return evidence{}, err
	}
	found, fingerprint := evidence{at: p.clock.Now()}, asked.fingerprint
	for i := 0; i < len(fleet) && !found.independent; i++ {
		other := &fleet[i]
		uuid := machines.ServerUUID(other)
		if source, err := SourceOf(other); uuid == "" || err != nil || source != asked.source {
			continue
		}
		found.recorded = true
		mentioned := other.Status.ProviderStatus != nil && bytes.Contains(other.Status.ProviderStatus.Raw, []byte(fingerprint))
		if servers.Get(uuid) == nil && !mentioned {
			continue
		}
		if status := machines.Status(other); servers.Get(uuid) != nil || status.SeenWith == fingerprint {
			found.visible, found.independent = true, status.CreatedWith != fingerprint
		}
	}
	p.seen[asked] = found
	return found, nil
}
