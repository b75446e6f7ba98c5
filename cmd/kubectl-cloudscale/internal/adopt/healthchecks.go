package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// judgeHealth refuses a server that a health check would delete once the set owns its Machine.
func (p *Plan) judgeHealth(ctx context.Context) error {
	if p.Complete {
		return nil
	}
	checks, err := healthchecks.List(ctx, p.session.Client, p.session.Namespace)
	if err != nil {
		return err
	}
	for i := range p.Servers {
		c := &p.Servers[i]
		for j := range checks {
			c.Refusal = cmp.Or(c.Refusal, healthRefusal(&checks[j], c))
		}
		if c.Refusal == "" && c.server.Status != cloud.StatusRunning {
			p.warn("server %s is %s, and a health check that is added later would delete it", c.Server, c.server.Status)
		}
	}
	return nil
}

// healthRefusal overlooks timeouts and pauses, which only put the deletion off.
func healthRefusal(check *machinev1.MachineHealthCheck, c *Candidate) string {
	if !healthchecks.Selects(check, c.machine.Labels) &&
		(c.existing == nil || !healthchecks.Selects(check, c.existing.Labels)) {
		return ""
	}
	if sign := unhealthySign(check.Spec, c); sign != "" {
		return fmt.Sprintf("%s, so MachineHealthCheck %s would delete it; fix that, or narrow the pattern",
			sign, check.Name)
	}
	return ""
}

func unhealthySign(check machinev1.MachineHealthCheckSpec, c *Candidate) string {
	if c.node == nil {
		if check.NodeStartupTimeout != nil && check.NodeStartupTimeout.Duration == 0 {
			return ""
		}
		return "it has no Node"
	}
	for _, unhealthy := range check.UnhealthyConditions {
		// The Node of a server that has just stopped is still Ready.
		if unhealthy.Type == corev1.NodeReady && c.server.Status != cloud.StatusRunning {
			return "it is " + c.server.Status
		}
		if slices.ContainsFunc(c.node.Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type == unhealthy.Type && condition.Status == unhealthy.Status
		}) {
			return fmt.Sprintf("its Node has %s=%s", unhealthy.Type, unhealthy.Status)
		}
	}
	return ""
}
