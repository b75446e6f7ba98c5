package selftest

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// groupGap lies between creates into the group. The vendor's own tests keep it, as closer ones race.
	groupGap = 5 * time.Second
	// longestWait bounds each wait. It is well above the settle window, so that a longer lag gets a figure.
	longestWait = 15 * time.Minute
)

var errInterrupted = errors.New("interrupted")

// measure sends every create. Each that should be refused is followed by a sound one, whose success shows
// that the refusal was not for quota.
func (t *SelfTest) measure(ctx context.Context) error {
	steps := []func(context.Context) error{t.createNetwork, t.createGroup, t.addMember, t.probeName, t.probeImage}
	for range cloud.GroupCapacity - 1 {
		steps = append(steps, t.addMember)
	}
	unpaused := func() bool { return t.project.Paused() == nil }
	for _, step := range append(steps, t.probeFullGroup, t.sendBurst, t.awaitLists) {
		if err := t.await(ctx, "Waiting, as the API asked", unpaused); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// await reads the server list again and again, which is how its lag is measured, until the condition holds.
func (t *SelfTest) await(ctx context.Context, activity string, done func() bool) error {
	for began := t.now(); !done(); {
		if t.now().Sub(began) > longestWait {
			return fmt.Errorf("gave up after %s: %s", short(longestWait), activity)
		}
		t.options.Progress.Step("%s", activity)
		if err := t.pause(ctx, began); err != nil {
			return err
		}
		// Any other failure only makes the measurement coarser.
		if err := t.observe(ctx, server); fault.Is(err, fault.Credentials) {
			return err
		}
		if t.disturbance != nil {
			return t.disturbance
		}
	}
	return interruption(ctx)
}

func (t *SelfTest) name(suffix string) string { return namePrefix(t.Plan.Run) + suffix }
func (t *SelfTest) tags() cloud.Tags          { return cloud.Tags{RunTag: t.Plan.Run} }

func (t *SelfTest) createNetwork(ctx context.Context) error {
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	// Stock images may insist on a key. Nobody keeps the private half of this one.
	const wirePrefix = "\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"
	t.sshKey = "ssh-ed25519 " + base64.StdEncoding.EncodeToString(append([]byte(wirePrefix), public...))

	t.networkUUID, err = t.setUp(network, "network", func(name string) (string, error) {
		created, err := t.project.CreateNetwork(context.WithoutCancel(ctx), name, t.Plan.Size.Zone, t.tags())
		if err != nil {
			return "", err
		}
		t.stopHeartbeat = t.startHeartbeat(ctx, created.UUID)
		return created.UUID, nil
	})
	return err
}

func (t *SelfTest) createGroup(ctx context.Context) (err error) {
	t.groupUUID, err = t.setUp(group, "group", func(name string) (string, error) {
		created, err := t.project.CreateGroup(context.WithoutCancel(ctx), name, t.Plan.Size.Zone, t.tags())
		if err != nil {
			return "", err
		}
		return created.UUID, nil
	})
	return err
}

func (t *SelfTest) setUp(kind Kind, suffix string, send func(name string) (string, error)) (uuid string, err error) {
	t.options.Progress.Step("Creating the %s", kind)
	c := t.begin(kind, setup, t.name(suffix))
	err = t.timed(&t.slowestWrite, func() error {
		uuid, err = send(c.name)
		return err
	})
	t.finish(c, uuid, err)
	if err != nil {
		return "", fmt.Errorf("creating the %s: %w", kind, err)
	}
	t.trackAccepted()
	t.options.Progress.Done("Created %s %s (%s).", kind, c.name, uuid)
	return uuid, nil
}

// request describes a sound server, which is on the run's own network and on no other.
func (t *SelfTest) request(suffix string, groups ...string) cloud.ServerRequest {
	return cloud.ServerRequest{
		Name: t.name(suffix), Flavor: t.Plan.Size.Flavor, Image: t.Plan.Size.Image, Zone: t.Plan.Size.Zone,
		VolumeSizeGB: RootVolumeGB, SSHKeys: []string{t.sshKey}, ServerGroups: groups, Tags: t.tags(),
		Interfaces: []cloud.InterfaceRequest{{Network: t.networkUUID}},
	}
}

// send sends the requests at once, and waits for their answers.
func (t *SelfTest) send(ctx context.Context, why purpose, activity string, requests ...cloud.ServerRequest) error {
	for _, request := range requests {
		t.sendServer(ctx, why, request)
	}
	if err := t.await(ctx, activity, func() bool { return t.inFlight() == 0 }); err != nil {
		return err
	}
	creates := t.snapshot()
	for _, c := range where(creates[len(creates)-len(requests):], create.accepted) {
		t.options.Progress.Done("Created server %s (%s) in %s.", c.name, c.uuid, short(c.took()))
	}
	return nil
}

func (t *SelfTest) latest() create {
	creates := t.snapshot()
	return creates[len(creates)-1]
}

// awaitGroupGap counts from the latest answer, so that creates into the group never overlap either.
func (t *SelfTest) awaitGroupGap(ctx context.Context) error {
	members := sentFor(t.snapshot(), alone)
	return t.await(ctx, "Pausing between creates into the group", func() bool {
		return len(members) == 0 || t.now().Sub(members[len(members)-1].answeredAt) >= groupGap
	})
}

// addMember creates one server while nothing else is in flight. The first four fill the group.
func (t *SelfTest) addMember(ctx context.Context) error {
	if err := t.awaitGroupGap(ctx); err != nil {
		return err
	}
	number := len(sentFor(t.snapshot(), alone)) + 1
	activity := fmt.Sprintf("Creating server %d of %d", number, Servers)
	if err := t.send(ctx, alone, activity, t.request(fmt.Sprint(number), t.groupUUID)); err != nil {
		return err
	}
	err := t.await(ctx, "Looking for a server whose answer was lost", func() bool {
		return !t.latest().lost() || !t.mayStillShow(t.latest())
	})
	if c := t.latest(); err == nil && !c.accepted() && !c.listed() {
		return fmt.Errorf("creating server %d of %d: %w", number, Servers, c.err)
	}
	return err
}

func (t *SelfTest) probeName(ctx context.Context) error {
	return t.send(ctx, badName, "Trying a bad name", t.request("bad_name!"))
}

func (t *SelfTest) probeImage(ctx context.Context) error {
	request := t.request("bad-image")
	request.Image = "custom:" + t.name("no-such-image")
	return t.send(ctx, badImage, "Trying a bad image", request)
}

func (t *SelfTest) probeFullGroup(ctx context.Context) error {
	if err := t.awaitGroupGap(ctx); err != nil {
		return err
	}
	return t.send(ctx, fullGroup, "Trying a fifth server in the group", t.request("full-group", t.groupUUID))
}

func (t *SelfTest) sendBurst(ctx context.Context) error {
	var requests []cloud.ServerRequest
	for i := range burstSize {
		requests = append(requests, t.request(fmt.Sprint(cloud.GroupCapacity+1+i)))
	}
	return t.send(ctx, burst, fmt.Sprintf("Creating %d servers at once", burstSize), requests...)
}

func (t *SelfTest) awaitLists(ctx context.Context) error {
	return t.await(ctx, "Waiting for lists to show every server", func() bool {
		return !slices.ContainsFunc(t.snapshot(), func(c create) bool {
			return c.kind == server && c.accepted() && !c.listed()
		})
	})
}

func sentFor(creates []create, why purpose) []create {
	return where(creates, func(c create) bool { return c.purpose == why })
}
