package doctor

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/orphans"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
)

const appuioDeployment = "appuio-machine-api-provider-cloudscale"

// memoryNeeds are the limits within which each container is measured.
var memoryNeeds = []struct{ container, limit string }{{"manager", "128Mi"}, {"machine-api-controllers-manager", "64Mi"}}

// SwapResult says whether APPUiO's provider can be swapped for this one now.
type SwapResult struct {
	// Go is true only if every check was made, and none failed.
	Go bool `json:"go"`
	Result
}

// CheckSwap looks at a cluster that runs APPUiO's provider. It fails only if the Machines cannot be read.
func CheckSwap(ctx context.Context, session *live.Session) (SwapResult, error) {
	d, err := newDoctor(ctx, session)
	if err != nil {
		return SwapResult{}, err
	}
	d.checkDeployment(ctx)
	d.checkProvider(ctx)
	d.checkCompanions(ctx)
	d.checkTokens(ctx, nil)
	d.checkSets(ctx)
	d.checkClusterID(ctx)
	d.checkOptIns()
	d.rehearse(ctx)
	d.checkOrphans(ctx)
	return SwapResult{Go: d.Count(Failed)+d.Count(Unknown) == 0, Result: d.Result}, ctx.Err()
}

func (d *doctor) checkDeployment(ctx context.Context) {
	report := d.about("provider", "Deployment")
	var deployment appsv1.Deployment
	if err := d.session.Client.Get(ctx, d.key(appuioDeployment), &deployment); apierrors.IsNotFound(err) {
		report(Failed, "Check the context. On a cluster without APPUiO's provider, install config/default.",
			"%s does not exist, so there is nothing to swap", appuioDeployment)
		return
	} else if err != nil {
		report(Unknown, "", "%v", err)
		return
	}
	before, containers := len(d.Checks), deployment.Spec.Template.Spec.Containers
	for _, need := range memoryNeeds {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == need.container })
		if i < 0 {
			report(Failed, "", "%s has no container %s", appuioDeployment, need.container)
			continue
		}
		if !electsLeader(containers[i]) {
			report(Failed, "Add -leader-elect=true first.",
				"container %s takes no Lease, so the old and the new pod would both act", need.container)
		}
		limit := containers[i].Resources.Limits.Memory()
		if !limit.IsZero() && limit.Cmp(resource.MustParse(need.limit)) < 0 {
			report(Failed, "Raise it to "+need.limit+" first.", "container %s is limited to %s of memory",
				need.container, limit)
		}
	}
	if owner := live.SyncedBy(&deployment); owner != "" {
		report(Warning, "Set the image in its source.", "%s manages it, and would undo oc set image", owner)
	} else if len(d.Checks) == before {
		report(OK, "", "both containers take their Lease and have enough memory")
	}
}

// electsLeader reads the flag as Go's flag package does: with one dash or two, and the last one counts.
func electsLeader(container corev1.Container) (elects bool) {
	for _, argument := range slices.Concat(container.Command, container.Args) {
		if name, value, given := strings.Cut(strings.TrimLeft(argument, "-"), "="); name == "leader-elect" {
			elects = !given || slices.Contains([]string{"1", "t", "true"}, strings.ToLower(value))
		}
	}
	return elects
}

// checkOptIns finds the settings that APPUiO's provider ignores, and on which this one would act at once.
func (d *doctor) checkOptIns() {
	const fix = "Remove that setting, and add it again after the swap."
	for i := range d.fleet.Sets {
		set := &d.fleet.Sets[i]
		if replacement.SettingsOf(set, d.began).Mode == replacement.Enabled {
			d.about("machineset", set.Name)(Failed, fix,
				"it asks for rolling replacement, which would start with the swap")
		}
		if syncplan.Feature.Mentioned(set) {
			d.about("machineset", set.Name)(Failed, fix, "it asks for template sync, which would start with the swap")
		}
	}
	for i := range d.fleet.Machines {
		machine := &d.fleet.Machines[i]
		if !machines.ServesItsPools(machine) {
			d.about("machine", machine.Name)(Failed, fix,
				"it names loadBalancerPools, which it would join with the swap")
		}
		if _, asked := machine.Annotations[machines.HandOverAnnotation]; asked {
			d.about("machine", machine.Name)(Failed, "Repair or delete the Machine before the swap.",
				"a health check has asked for its repair, which could reboot its server with the swap")
		}
	}
}

func (d *doctor) checkOrphans(ctx context.Context) {
	if len(d.fleet.Sources()) == 0 || d.tokenFailed {
		return // That is reported already.
	}
	report := d.about("project", "orphans")
	switch found, err := orphans.Find(ctx, d.session, orphans.Options{}); {
	case err != nil:
		report(Unknown, "", "%v", err)
	case len(found.Servers) > 0:
		report(Warning, "oc cloudscale orphans lists them. The provider deletes none.",
			"an alert will report %s with this cluster's tag and no Machine",
			console.Count(len(found.Servers), "server"))
	default:
		report(OK, "", "every server with this cluster's tag has a Machine")
	}
}
