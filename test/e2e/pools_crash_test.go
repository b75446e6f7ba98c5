package e2e

import (
	"bytes"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// poolsStep arms a kill of the provider at one step, and returns how to disarm it.
type poolsStep struct {
	name string
	arm  func(s *scenario.Scenario, kill func()) (disarm func())
}

func poolsAtCloud(name, route string, at cloudsim.Phase) poolsStep {
	return poolsStep{name, func(s *scenario.Scenario, kill func()) func() {
		return s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
			if r.Route == route && phase == at {
				kill()
			}
		})
	}}
}

// poolsAtWrite kills at a write to a Machine that holds the text: in its place, or once it has taken effect.
func poolsAtWrite(name, text string, taken bool) poolsStep {
	return poolsStep{name, func(s *scenario.Scenario, kill func()) func() {
		hook := func(r cluster.APIRequest) error {
			if r.Resource != "machines" || !r.IsWrite() || !bytes.Contains(r.Body, []byte(text)) || r.Status >= 300 {
				return nil
			}
			kill()
			return cluster.ErrHangUp
		}
		if taken {
			return s.Proxy.After(hook)
		}
		return s.Proxy.Before(hook)
	}}
}

func poolsCrashAt(s *scenario.Scenario, step poolsStep, begin func()) {
	s.T.Helper()
	disarm := step.arm(s, sync.OnceFunc(s.Provider.Kill))
	defer disarm()
	begin()
	s.WaitUntil("the provider to be killed "+step.name, func() bool { return !s.Provider.Running() })
}

// Each Machine is deleted while the provider is down, so that only what was stored can prevent a leak.
func TestPoolsLeakNoMemberWhenKilledWhileJoining(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool := poolsNew(s, "ingress")
	poolsForbidEarlyDrain(s, pool)
	neverSent := poolsAtWrite("after the hook is added", "unanswered", true)
	steps := []poolsStep{
		poolsAtWrite("before the hook is added", "unanswered", false),
		poolsAtCloud("as the request arrives", poolsAddMember, cloudsim.Before),
		poolsAtCloud("before the answer", poolsAddMember, cloudsim.After),
		poolsAtWrite("before the member is recorded", `joined\"`, false),
		poolsAtWrite("after the member is recorded", `joined\"`, true),
		neverSent,
	}
	names := make([]string, len(steps))
	for i := range steps {
		names[i] = s.NewMachine(fmt.Sprintf("infra%d", i))
	}
	for _, name := range names {
		s.WaitPhase(name, scenario.Running)
	}
	for i, step := range steps {
		poolsCrashAt(s, step, func() { s.EditMachine(names[i], poolsServe(pool)) })
		s.EditMachine(names[i], scenario.Unset("loadBalancerPools"))
		s.DeleteMachine(names[i])
		if step.name == neverSent.name {
			// Nothing tells this from a request that is still on its way, so only the settle window ends the wait.
			s.RestartProvider("-create-timeout=2s", "-create-settle-window=3s")
		} else {
			s.RestartProvider()
		}
		s.WaitGone(names[i])
		require.Empty(t, s.Project.Members(pool), "killed %s", step.name)
	}
	assert.Equal(t, 4, s.Cloud.Count(poolsAddMember))
}

func TestPoolsLeakNoMemberWhenKilledWhileLeaving(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	pool := poolsNew(s, "ingress")
	poolsForbidEarlyDrain(s, pool)
	poolsForbidAbruptLeaving(s, pool)
	unhooked := fmt.Sprintf("%q:null", "preDrain")
	steps := []poolsStep{
		poolsAtCloud("as the pool is read", poolsListMembers, cloudsim.Before),
		poolsAtWrite("after its turn is recorded", `leaving\"`, true),
		poolsAtCloud("before the member is known to be disabled", poolsChangeMember, cloudsim.After),
		poolsAtWrite("while its connections end", `disabledAt\"`, true),
		poolsAtCloud("as the request arrives", poolsRemoveMember, cloudsim.Before),
		poolsAtCloud("before the answer", poolsRemoveMember, cloudsim.After),
		poolsAtWrite("before the hook is removed", unhooked, false),
		poolsAtWrite("after the hook is removed", unhooked, true),
	}
	// The first joins across a crash, which must not cost a second member.
	names := []string{s.NewMachine("infra0")}
	s.WaitPhase(names[0], scenario.Running)
	poolsCrashAt(s, poolsAtCloud("before the answer", poolsAddMember, cloudsim.After), func() { s.EditMachine(names[0], poolsServe(pool)) })
	s.RestartProvider()
	for i := 1; i < len(steps); i++ {
		names = append(names, s.NewMachine(fmt.Sprintf("infra%d", i), poolsServe(pool)))
	}
	for _, name := range names {
		poolsWaitJoined(s, name)
	}
	assert.Equal(t, len(names), s.Cloud.Count(poolsAddMember))

	for i, step := range steps {
		poolsCrashAt(s, step, func() { s.DeleteMachine(names[i]) })
		s.RestartProvider()
		s.WaitGone(names[i])
		require.Empty(t, s.MembersOf(pool, names[i]), "killed %s", step.name)
		require.Len(t, s.Project.Members(pool), len(names)-i-1)
	}
}

func TestPoolsAwaitAMemberThatAppearsAfterTheCrash(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	// Each has its own load balancer, so that both requests can be under way together.
	pools := []string{poolsNew(s, "first"), poolsNew(s, "second")}
	queue := make(chan struct{})
	release := sync.OnceFunc(func() { close(queue) })
	t.Cleanup(release)
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route == poolsAddMember && phase == cloudsim.Before {
			<-queue
		}
	})
	drained, skipped := s.NewMachine("drained"), s.NewMachine("skipped", scenario.Annotate(poolsSkipDrain, ""))
	s.WaitPhase(drained, scenario.Running)
	s.WaitPhase(skipped, scenario.Running)
	s.EditMachine(drained, poolsServe(pools[0]))
	s.EditMachine(skipped, poolsServe(pools[1]))
	s.WaitUntil("both requests to be queued", func() bool { return s.Cloud.Count(poolsAddMember) >= 2 })
	s.Provider.Kill()

	s.DeleteMachine(drained)
	s.DeleteMachine(skipped)
	s.RestartProvider()
	poolsWaitBlocked(s, drained, "got no answer")
	assert.Contains(t, s.WaitCondition(skipped, "CloudReconciled", corev1.ConditionFalse, "Waiting").Message, "got no answer")
	assert.False(t, s.Node(drained).Spec.Unschedulable)
	assert.Zero(t, s.Cloud.Count(deleteServer))

	release()
	s.WaitGone(drained)
	s.WaitGone(skipped)
	assert.Empty(t, s.Project.Members(pools[0]))
	assert.Empty(t, s.Project.Members(pools[1]))
}
