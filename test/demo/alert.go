package main

import (
	"context"
	"fmt"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
)

const quotaAlert = "CloudscaleQuotaExceeded"

func (d *demo) runOutOfQuota(ctx context.Context) error {
	servers := len(d.project.Servers())
	d.project.SetQuota(servers, cloudsim.QuotaDetail)
	d.say("the project's quota is now %d servers", servers)
	if err := d.kubectl(ctx, "scale", "machineset", "worker", "--replicas=11"); err != nil {
		return err
	}
	alert, err := d.waitAlert(ctx, "firing")
	if err != nil {
		return err
	}
	for _, annotation := range []string{"summary", "description", "runbook_url"} {
		printIndented(fmt.Sprintf("%-12s %s", annotation+":", alert.Annotations[annotation]))
	}

	d.project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	d.say("the quota is raised")
	if err := d.waitRunning(ctx, map[string]int{"worker": 11, "infra": 5}); err != nil {
		return err
	}
	_, err = d.waitAlert(ctx, "inactive")
	return err
}

func (d *demo) waitAlert(ctx context.Context, state string) (alert prometheus.Alert, err error) {
	err = d.waitFor(ctx, quotaAlert+" to be "+state, func() (string, bool, error) {
		alerts, err := d.prometheus.Alerts(ctx, quotaAlert, cluster.Labels{"machineset": "worker"})
		if alert = (prometheus.Alert{State: "inactive"}); len(alerts) > 0 {
			alert = alerts[0]
		}
		return "alert " + quotaAlert + " is " + alert.State, alert.State == state, err
	})
	return alert, err
}
