package disruption

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

func (r *Review) upgrade(ctx context.Context, _ Request) []*Blocker {
	if r.upgrades == nil {
		r.upgrades = []*Blocker{
			r.underWay(ctx, "config.openshift.io", "ClusterVersion", "Progressing"),
			r.underWay(ctx, "machineconfiguration.openshift.io", "MachineConfigPool", "Updating"),
		}
	}
	return r.upgrades
}

func (r *Review) template(ctx context.Context, _ Request) []*Blocker {
	if r.templateFaults == nil {
		r.templateFaults = []*Blocker{r.preflight(ctx)}
	}
	return r.templateFaults
}

// withConditions is all that is read of the kinds that tell of an upgrade.
type withConditions struct {
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// underWay blocks while an object of the kind has the condition. A cluster without the kind has no upgrades.
func (r *Review) underWay(ctx context.Context, group, kind, condition string) *Blocker {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind + "List"})
	if err := r.options.Live.List(ctx, &list); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return unreadable(kind+"s", err)
	}
	for _, item := range list.Items {
		var object withConditions
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &object); err != nil {
			return unreadable(kind+"s", err)
		}
		if meta.IsStatusConditionTrue(object.Status.Conditions, condition) {
			return block(Upgrade, "%s %s is %s", kind, item.GetName(), strings.ToLower(condition))
		}
	}
	return nil
}

func (r *Review) preflight(ctx context.Context) *Blocker {
	o := r.options
	checker := speccheck.SetChecker{Projects: o.Projects, Secrets: o.Secrets, Renderer: o.Renderer}
	// A fault is believed of a list that is a little old: at worst the set waits for the next.
	findings, err := checker.CheckSpec(ctx, r.set, time.Now().Add(-o.Durations.Recheck))
	if err == nil && len(findings) == 0 && checker.Renderer != nil {
		findings, err = checker.CheckUserData(ctx, r.set)
	}
	if len(findings) > 0 {
		return block(Preflight, "the set cannot make servers: %s", findings)
	}
	return unreadable("what the template names", err)
}
