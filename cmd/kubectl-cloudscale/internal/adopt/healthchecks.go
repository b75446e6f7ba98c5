package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// judgeHealth refuses a server that a health check would delete once the set owns its Machine.
func (p *Plan) judgeHealth(ctx context.Context) error {
	if p.Complete {
		return nil
	}
	var checks machinev1.MachineHealthCheckList
	err := p.session.Client.List(ctx, &checks, client.InNamespace(p.session.Namespace))
	if err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("listing MachineHealthChecks: %w", err)
	}
	for i := range p.Servers {
		c := &p.Servers[i]
		for j := range checks.Items {
			c.Refusal = cmp.Or(c.Refusal, healthRefusal(&checks.Items[j], c))
		}
		if c.Refusal == "" && c.server.Status != cloud.StatusRunning {
			p.warn("server %s is %s, and a health check that is added later would delete it", c.Server, c.server.Status)
		}
	}
	return nil
}

// healthRefusal overlooks timeouts and pauses, which only put the deletion off.
func healthRefusal(check *machinev1.MachineHealthCheck, c *Candidate) string {
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
	if err != nil || !selector.Matches(labels.Set(cmp.Or(c.existing, c.machine).Labels)) {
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
