package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestDeclaredPricesAndQuotaGiveSpendAndAlerts(t *testing.T) {
	t.Parallel()
	const (
		name         = "machine-api-provider-cloudscale-cost"
		low, invalid = "CloudscaleQuotaLow", "CloudscaleCostSettingsInvalid"
	)
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.Monitor(low, invalid)
	s.NewMachineSet("app", 2)
	names := s.WaitRunning("app", 2)
	tags := s.Server(names[0]).Tags
	s.Project.AddServer(cloudsim.ServerSeed{Name: "duplicate", Flavor: "flex-8-2", Tags: tags})
	s.Project.AddServer(cloudsim.ServerSeed{Name: "bastion"})
	s.Project.AddVolume(cloudsim.VolumeSeed{Type: "bulk", SizeGB: 200})
	s.Create(&corev1.ConfigMap{ObjectMeta: s.Meta(name), Data: map[string]string{
		"prices": "per: day\nflavors: {flex-16-4: '4,80'}\ncurrency: CHF", "quota": "servers: 4\nbulkGB: 1000",
	}})

	m.WaitFiring(low, cluster.Labels{"resource": "servers"})
	m.WaitFiring(invalid, nil)
	const cause = `line 2: flex-16-4: expected a price`
	assert.Contains(t, s.WaitEvent(name, "InvalidCostSettings").Message, cause)
	assert.Contains(t, s.Provider.Logs(), cause)
	assert.NotContains(t, s.Metrics().Text, "per_hour")
	s.WaitMetric("mapi_cloudscale_quota_used", cluster.Labels{"resource": "bulk_gb"}, 200)

	scenario.Update(s, name, func(settings *corev1.ConfigMap) {
		settings.Data = map[string]string{
			"prices": "per: day\nflavors: {flex-16-4: 4.80, flex-8-2: 2.40}\ncurrency: CHF", "quota": "servers: 40",
		}
	})
	s.WaitMetric("mapi_cloudscale_machineset_cost_per_hour", cluster.Labels{"machineset": "app"}, 0.4)
	s.WaitMetric("mapi_cloudscale_wasted_cost_per_hour", cluster.Labels{"kind": "orphaned_server"}, 0.1)
	m.WaitResolved(low)
	m.WaitResolved(invalid)
}
