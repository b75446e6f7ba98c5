package metrics

import (
	"fmt"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	gpuFlavor = "gpu2-128-16-1-200"
	// With a root volume of 100 GB, these make flex-16-4 cost 0.34, flex-8-2 0.22 and plus-32-8 1.10.
	hourlyPrices = "currency: CHF\nper: hour\nvcpu: 0.02\nmemoryGB: 0.01\nssdGB: 0.001\nflavors: {plus-32-8: 1}"
)

func (r *costRig) fail(name string) {
	machine := r.Machine(name)
	machine.Status.Phase = new(machinev1.PhaseFailed)
	require.NoError(r.T, r.Client.Status().Update(r.Ctx, machine))
}

func TestASetCostsWhatItsServersAreNow(t *testing.T) {
	r := newCostRig(t)
	r.addSet("empty", 0, "flex-16-4", nil)
	r.addMachine("app-a", "app", "flex-16-4")
	r.Project.SetStatus(r.addMachine("app-b", "app", "flex-8-2", r.withSecondToken()).UUID, cloudsim.StatusStopped)
	r.Project.DeleteServer(r.addMachine("app-vanished", "app", "flex-16-4").UUID)
	r.NewMachine("app-waiting", testbed.Label(machines.SetLabel, "app"))
	r.addMachine("candidate", "", "plus-32-8", testbed.Annotate(machines.CandidateAnnotation, "infra"))
	r.addMachine("alone", "", "flex-8-2")
	bastion := r.Project.AddServer(cloudsim.ServerSeed{Name: "bastion"})
	r.NewMachine("mistyped", testbed.Label(machines.SetLabel, "app"), func(machine *machinev1.Machine) {
		machine.Spec.ProviderID = new(providerspec.ProviderID(bastion.UUID))
	})
	r.listServers()
	r.declare("prices", hourlyPrices)

	scraped := r.scrape()
	assert.Equal(t, figures{"CHF app": 0.56, "CHF infra": 1.1, "CHF empty": 0, "CHF ": 0.22},
		scraped["machineset_cost_per_hour"])
	assert.Equal(t, figures{"CHF vcpu": 0.02, "CHF memory_gb": 0.01, "CHF ssd_gb": 0.001}, scraped["price_per_hour"])
	assert.Equal(t, figures{"CHF failed_machine": 0}, scraped["wasted_cost_per_hour"], "no sweep has run")
}

func TestOrphansAndFailedMachinesAreWaste(t *testing.T) {
	r := newCostRig(t)
	r.addMachine("app-a", "app", "flex-16-4")
	r.addMachine("app-failed", "app", "plus-32-8", r.withSecondToken())
	r.fail("app-failed")
	r.NewMachine("app-late", testbed.Label(machines.SetLabel, "app"))
	r.fail("app-late")
	r.Project.AddServer(cloudsim.ServerSeed{Name: "app-late", Flavor: "flex-8-2", Tags: testbed.Tags("app-late")})
	sisters := machines.Identity{Name: "app-late", Cluster: "c-sister"}.Tags()
	r.Project.AddServer(cloudsim.ServerSeed{Name: "app-late", Tags: sisters})
	orphan := r.Project.AddServer(cloudsim.ServerSeed{Name: "gone", Tags: testbed.Tags("gone")})
	r.orphans = []string{orphan.UUID, "deleted-since-the-sweep"}
	r.listServers()
	r.declare("prices", hourlyPrices)

	scraped := r.scrape()
	assert.Equal(t, figures{"CHF failed_machine": 1.32, "CHF orphaned_server": 0.34}, scraped["wasted_cost_per_hour"])
	assert.Equal(t, figures{"CHF app": 1.66}, scraped["machineset_cost_per_hour"])
}

func TestASumWithAnUnknownPartIsAbsent(t *testing.T) {
	r := newCostRig(t)
	r.addMachine("app", "app", "flex-16-4")
	r.addMachine("mixed-a", "mixed", "plus-32-8")
	r.addMachine("mixed-b", "mixed", gpuFlavor)
	r.fail("mixed-b")
	r.declare("prices", hourlyPrices)
	assert.Empty(t, r.scrape()["machineset_cost_per_hour"], "the servers have not been listed")

	r.Project.RemoveFlavor(gpuFlavor)
	r.listServers()
	scraped := r.scrape()
	assert.Equal(t, figures{"CHF app": 0.34}, scraped["machineset_cost_per_hour"], "the rates cover no GPU")
	assert.Empty(t, scraped["wasted_cost_per_hour"])
	assert.Equal(t, figures{gpuFlavor: 1}, scraped["unpriced_servers"])

	r.declare("prices", "per: day\ncurrency: EUR\nflavors: {plus-32-8: 12, "+gpuFlavor+": 96}")
	scraped = r.scrape()
	assert.Equal(t, figures{"EUR mixed": 4.5}, scraped["machineset_cost_per_hour"])
	assert.Equal(t, figures{"flex-16-4": 1}, scraped["unpriced_servers"])
}

func TestNoMoneyShowsWithoutValidPrices(t *testing.T) {
	r := newCostRig(t)
	r.addMachine("app", "app", "flex-16-4")
	r.orphans = []string{}
	r.listServers()
	money := func() (names []string) {
		scraped := r.scrape()
		for _, name := range []string{"machineset_cost_per_hour", "wasted_cost_per_hour", "price_per_hour"} {
			if scraped[name] != nil {
				names = append(names, name)
			}
		}
		return names
	}
	assert.Empty(t, money())
	assert.NotContains(t, r.scrape(), "cost_settings_valid")
	r.declare("quota", "servers: 10")
	assert.Empty(t, money())
	r.declare("prices", hourlyPrices)
	assert.Len(t, money(), 3)

	r.declare("prices", hourlyPrices+"\nvcpu: 0.03")
	assert.Empty(t, money())
	assert.Equal(t, figures{"prices": 0, "quota": 1}, r.scrape()["cost_settings_valid"])
	assert.Equal(t, figures{"servers": 1}, r.scrape()["quota_used"])
}

func TestCostAndResourceSeriesDoNotGrowWithHealthyMachines(t *testing.T) {
	r := newCostRig(t)
	r.declare("prices", hourlyPrices)
	r.declare("quota", everyLimit)
	pool, made := r.Project.AddPool(r.Project.AddLoadBalancer("ingress").UUID, "https"), 0
	seriesWith := func(count int) (series int) {
		for ; made < count; made++ {
			server := r.addMachine(fmt.Sprint("app-", made), "app", "flex-16-4")
			r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: server.UUID})
			r.Project.AddFloatingIP(server.UUID)
			r.Project.AddMember(pool.UUID, cloudsim.MemberSeed{Address: fmt.Sprint("10.0.0.", made), ProtocolPort: 443})
		}
		r.listAll()
		scraped := r.scrape()
		require.Equal(t, figures{"cluster ssd lpg1": float64(count)}, scraped["cloud_data_volumes"])
		for _, each := range scraped {
			series += len(each)
		}
		return series
	}
	assert.Equal(t, seriesWith(1), seriesWith(30))
}
