package metrics

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestCloudResourcesAreCountedOnceThroughTwoTokens(t *testing.T) {
	r := newCostRig(t)
	ours := r.addMachine("app-a", "app", "flex-16-4")
	r.addMachine("app-b", "app", "flex-16-4", r.withSecondToken())
	bastion := r.Project.AddServer(cloudsim.ServerSeed{Name: "bastion"})
	r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: ours.UUID, SizeGB: 50})
	r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: ours.UUID, SizeGB: 20})
	r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: bastion.UUID, SizeGB: 5})
	r.Project.AddVolume(cloudsim.VolumeSeed{Type: "bulk", SizeGB: 300})
	balancer := r.Project.AddLoadBalancer(`in"gress`)
	pool := r.Project.AddPool(balancer.UUID, "https").UUID
	r.Project.AddHealthMonitor(pool)
	for i, serving := range []bool{true, true, false, true} {
		address := fmt.Sprint("10.0.0.", 50+i)
		r.Project.SetServing(address, serving)
		r.Project.AddMember(pool, cloudsim.MemberSeed{Address: address, ProtocolPort: 443, Disabled: i == 3})
	}
	r.Project.AddFloatingIP(ours.UUID)
	r.Project.AddLoadBalancerIP(balancer.UUID)
	r.Project.AddLoadBalancerIP(balancer.UUID)

	r.listServers()
	assert.NotContains(t, r.scrape(), "cloud_floating_ips", "no zero before the first list")
	r.listAll()
	scraped := r.scrape()
	assert.Equal(t, figures{"cluster ssd lpg1": 2, "other ssd lpg1": 1, "none bulk lpg1": 1},
		scraped["cloud_data_volumes"])
	assert.Equal(t, figures{"cluster ssd lpg1": 70 << 30, "other ssd lpg1": 5 << 30, "none bulk lpg1": 300 << 30},
		scraped["cloud_data_volume_bytes"])
	assert.Equal(t, figures{"running lpg1": 1}, scraped["cloud_load_balancers"])
	in := ` in"gress ` + pool + " https"
	assert.Equal(t, figures{"up" + in: 2, "down" + in: 1, "disabled" + in: 1}, scraped["cloud_pool_members"])
	assert.Equal(t, figures{"server": 1, "load_balancer": 2, "none": 0}, scraped["cloud_floating_ips"])

	r.Clock.Step(time.Hour)
	assert.Len(t, scraped["cloud_list_age_seconds"], 6)
	for list, age := range r.scrape()["cloud_list_age_seconds"] {
		assert.InDelta(t, scraped["cloud_list_age_seconds"][list]+3600, age, 0.001, list)
	}
}

func TestOnlyTheDHCPRangeOfAWideSubnetIsFreeForTheCloudToPick(t *testing.T) {
	r := newCostRig(t)
	r.NewMachine("app")
	const subnet = cloudsim.ExampleSubnetUUID
	for _, address := range []string{"10.0.0.1", "10.0.0.100", "10.0.0.101", "10.0.0.254", "10.0.1.101"} {
		r.Project.AddServer(cloudsim.ServerSeed{Name: "host", Interfaces: []cloudsim.Interface{
			{Type: "public"}, {Addresses: []cloudsim.Address{{SubnetUUID: subnet, Address: address}}},
		}})
	}
	r.Project.SetGateway(subnet, "10.0.0.1")
	r.Project.AddPrivateLoadBalancer("api", subnet, "10.0.0.150")
	narrow := r.Project.AddNetwork(cloudsim.NetworkSeed{CIDR: "172.18.0.0/24"}).SubnetUUID
	r.Project.SetGateway(narrow, "172.18.0.1")
	r.Project.AddNetwork(cloudsim.NetworkSeed{CIDR: "fd00::/16"})
	r.listAll()

	scraped := r.scrape()
	assert.Equal(t, figures{
		"10.0.0.0/20 dhcp " + subnet: 154, "10.0.0.0/20 static " + subnet: 3940,
		"172.18.0.0/24 dhcp " + narrow: 154, "172.18.0.0/24 static " + narrow: 100,
	}, scraped["cloud_subnet_addresses"])
	assert.Equal(t, figures{
		"10.0.0.0/20 dhcp " + subnet: 151, "10.0.0.0/20 static " + subnet: 3937,
		"172.18.0.0/24 dhcp " + narrow: 154, "172.18.0.0/24 static " + narrow: 99,
	}, scraped["cloud_subnet_free_addresses"])
}

func TestCloudResourcesNeedNoPollingWithTheirGateOff(t *testing.T) {
	recorder := NewRecorder(prometheus.NewRegistry(), Gates{"CloudResourceMetrics": false})
	assert.False(t, recorder.WatchCloudResources(nil, nil))
}
