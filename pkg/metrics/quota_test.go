package metrics

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const everyLimit = `{servers: 10, vcpus: 80, memoryGB: 320, gpus: 2, ssdGB: 900, bulkGB: 500, floatingIPs: 3,
loadBalancers: 4}`

func TestQuotaUseCountsTheWholeProjectOnce(t *testing.T) {
	r := newCostRig(t)
	r.addMachine("app-a", "app", "flex-16-4")
	r.addMachine("app-b", "app", "flex-8-2", r.withSecondToken())
	sister := r.Project.AddServer(cloudsim.ServerSeed{
		Name: "sister", Flavor: gpuFlavor, Status: cloudsim.StatusStopped, RootVolumeSizeGB: 30,
		Tags: machines.Identity{Name: "sister", Cluster: "c-sister"}.Tags(),
	})
	r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: sister.UUID, SizeGB: 7})
	r.Project.AddVolume(cloudsim.VolumeSeed{Type: "bulk", SizeGB: 200})
	r.Project.AddLoadBalancerIP(r.Project.AddLoadBalancer("api").UUID)
	r.Project.AddFloatingIP("")

	r.declare("quota", everyLimit)
	assert.Equal(t, figures{
		"servers": 10, "vcpus": 80, "memory_gb": 320, "gpus": 2, "ssd_gb": 900, "bulk_gb": 500,
		"floating_ips": 3, "load_balancers": 4,
	}, r.scrape()["quota_limit"])
	assert.Empty(t, r.scrape()["quota_used"], "nothing has been listed")
	r.listServers()
	assert.Equal(t, figures{"servers": 3, "vcpus": 22, "memory_gb": 152, "gpus": 1}, r.scrape()["quota_used"])
	r.listAll()
	assert.Equal(t, figures{
		"servers": 3, "vcpus": 22, "memory_gb": 152, "gpus": 1, "ssd_gb": 237, "bulk_gb": 200,
		"floating_ips": 2, "load_balancers": 1,
	}, r.scrape()["quota_used"])

	r.declare("quota", "vcpus: 80")
	assert.Equal(t, figures{"vcpus": 22}, r.scrape()["quota_used"])
}

func TestTheNextMachineIsTheLargestThatASetMayAskFor(t *testing.T) {
	r := newCostRig(t)
	r.addSet("memory", 1, "flex-64-8", nil)
	const maxSize = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"
	r.addSet("autoscaled", 0, "flex-64-16", map[string]string{maxSize: "3"})
	r.addSet("parked", 0, gpuFlavor, nil)
	r.addSet("mistyped", 1, "flex-640-160", nil)
	r.listServers()
	r.declare("quota", everyLimit)
	assert.Equal(t, figures{"servers": 1, "vcpus": 16, "memory_gb": 64, "gpus": 0, "ssd_gb": 120},
		r.scrape()["quota_per_machine"])
}

func TestAQuotaNamesItsProjectWhereTheTokensOpenSeveral(t *testing.T) {
	r := newCostRig(t)
	r.addSet("app", 2, "flex-16-4", nil)
	r.addMachine("app-a", "app", "flex-16-4")
	r.addMachine("app-b", "app", "flex-16-4")
	other := r.Cloud.AddProject("other")
	other.AddToken("other-token")
	r.NewMachine("elsewhere", r.withToken("other", "other-token"))
	r.listServers()
	r.declare("quota", "servers: 10")
	assert.Equal(t, figures{"servers": 2}, r.scrape()["quota_used"], "the other project is empty")

	other.AddServer(cloudsim.ServerSeed{Name: "elsewhere", Tags: testbed.Tags("elsewhere")})
	r.listServers()
	assert.Empty(t, r.scrape()["quota_used"])
	r.loader.Load(r.Ctx)
	assert.Equal(t, figures{"quota": 0}, r.scrape()["cost_settings_valid"])
	assert.Regexp(t, "Secret other and Secret token open different projects", r.Events.Messages("InvalidCostSettings"))

	r.declare("quota", "servers: 10\ntokenSecret: other")
	assert.Equal(t, figures{"servers": 1}, r.scrape()["quota_used"])
	assert.Empty(t, r.scrape()["quota_per_machine"], "the set is in the first project")
}
