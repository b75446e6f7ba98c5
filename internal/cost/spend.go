package cost

import (
	"maps"
	"math"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// The kinds of waste. They are metric label values.
const (
	orphanedServer = "orphaned_server"
	failedMachine  = "failed_machine"
)

// Cluster is what there is to pay for.
type Cluster struct {
	Machines []machinev1.Machine
	Sets     []machinev1.MachineSet
	Projects []projects.Entry
	// Orphans are the UUIDs of the servers that do no work and have no Machine, or nil while that is not known.
	Orphans []string
}

// Spend is the cost of an hour. A sum with a part that is not known is left out: too low a figure would mislead.
type Spend struct {
	// Sets has the Machines without a set under an empty name.
	Sets map[client.ObjectKey]float64
	// Wasted is by kind of waste.
	Wasted map[string]float64
	// Unpriced counts the servers without a price, by flavor.
	Unpriced map[string]int
}

// Spend prices the servers of the latest lists, at no cloud call.
func (p *Prices) Spend(cluster Cluster) Spend {
	b := newBill(p, cluster.Projects)
	for i := range cluster.Sets {
		b.Sets[client.ObjectKeyFromObject(&cluster.Sets[i])] = 0
	}
	for i := range cluster.Machines {
		machine := &cluster.Machines[i]
		amount := b.chargeMachine(machine)
		b.Sets[client.ObjectKey{Namespace: machine.Namespace, Name: machines.SetName(machine)}] += amount
		if machines.Phase(machine) == machinev1.PhaseFailed {
			b.Wasted[failedMachine] += amount
		}
	}
	if cluster.Orphans != nil {
		b.Wasted[orphanedServer] = 0
	}
	for _, uuid := range cluster.Orphans {
		b.Wasted[orphanedServer] += b.charge(b.server(uuid))
	}
	dropUnknown(b.Sets)
	dropUnknown(b.Wasted)
	return b.Spend
}

func dropUnknown[K comparable](sums map[K]float64) {
	maps.DeleteFunc(sums, func(_ K, sum float64) bool { return math.IsNaN(sum) })
}

// bill is a Spend in the making.
type bill struct {
	Spend
	prices  *Prices
	lists   map[projects.Source]cloud.Snapshot
	flavors map[string]*cloud.Flavor
	charged map[string]bool
	// byNameTag is built for the first Machine that is bound to no server.
	byNameTag map[string][]*cloud.Server
}

func newBill(prices *Prices, entries []projects.Entry) *bill {
	b := &bill{
		Spend: Spend{
			Sets: map[client.ObjectKey]float64{}, Unpriced: map[string]int{},
			Wasted: map[string]float64{failedMachine: 0},
		},
		prices: prices, lists: map[projects.Source]cloud.Snapshot{}, flavors: map[string]*cloud.Flavor{},
		charged: map[string]bool{},
	}
	for _, entry := range entries {
		if servers, readAt, _ := entry.Project.Servers.Cached(); !readAt.IsZero() {
			b.lists[entry.Source] = servers
		}
		maps.Copy(b.flavors, entry.Project.Flavors.AtHand())
	}
	return b
}

func (b *bill) chargeMachine(machine *machinev1.Machine) (amount float64) {
	id := machines.IdentityOf(machine)
	if id.Bound() == "" {
		// A create may have worked after its Machine had failed.
		for _, server := range b.tagged(machine.Name) {
			if id.Owns(server) {
				amount += b.charge(server)
			}
		}
		return amount
	}
	if server := b.server(id.Bound()); server != nil && id.Owns(server) {
		return b.charge(server)
	}
	source, _ := projects.SourceOf(machine) // After an error it names no list.
	if _, listed := b.lists[source]; !listed {
		return math.NaN()
	}
	return 0
}

// charge is zero for a server that is gone, or that was charged before: two tokens may see it.
func (b *bill) charge(server *cloud.Server) float64 {
	if server == nil || b.charged[server.UUID] {
		return 0
	}
	b.charged[server.UUID] = true
	amount := b.prices.of(server, b.flavors)
	if math.IsNaN(amount) {
		b.Unpriced[server.Flavor.Slug]++
	}
	return amount
}

func (b *bill) server(uuid string) *cloud.Server {
	for _, servers := range b.lists {
		if server := servers.Get(uuid); server != nil {
			return server
		}
	}
	return nil
}

func (b *bill) tagged(name string) []*cloud.Server {
	if b.byNameTag == nil {
		b.byNameTag = map[string][]*cloud.Server{}
		for _, servers := range b.lists {
			for server := range servers.All() {
				tag := server.Tags[machines.NameTag]
				b.byNameTag[tag] = append(b.byNameTag[tag], server)
			}
		}
	}
	return b.byNameTag[name]
}
