package promise

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const capacityLabels = "capacity.cluster-autoscaler.kubernetes.io/labels"

// snapshot is all that the provider has stored, in the cluster and in the cloud.
type snapshot struct {
	Sets     []machinev1.MachineSet     `json:"machineSets,omitempty"`
	Machines []machinev1.Machine        `json:"machines"`
	State    corev1.ConfigMap           `json:"state"`
	Servers  []cloudsim.ServerSeed      `json:"servers"`
	Groups   []cloudsim.ServerGroupSeed `json:"groups,omitempty"`
	Pool     string                     `json:"pool,omitempty"`
	Members  []cloudsim.MemberSeed      `json:"members,omitempty"`
}

func (w *world) snapshot() snapshot {
	w.T.Helper()
	var sets machinev1.MachineSetList
	var machines machinev1.MachineList
	require.NoError(w.T, w.Client.List(w.Ctx, &sets, client.InNamespace(w.Namespace)))
	require.NoError(w.T, w.Client.List(w.Ctx, &machines, client.InNamespace(w.Namespace)))
	taken := snapshot{Sets: sets.Items, Machines: machines.Items, Pool: w.pool}
	w.Get(stateConfigMap, &taken.State)
	taken.State.ManagedFields = nil
	for i := range taken.Sets {
		taken.Sets[i].ManagedFields = nil
	}
	for i := range taken.Machines {
		taken.Machines[i].ManagedFields = nil
	}
	for _, server := range w.Project.Servers() {
		root, _ := w.Project.Volume(server.RootVolumeUUID)
		taken.Servers = append(taken.Servers, cloudsim.ServerSeed{
			UUID: server.UUID, Name: server.Name, Flavor: server.Flavor, Image: server.Image, Zone: server.Zone,
			Tags: server.Tags, Groups: server.Groups, RootVolumeTags: root.Tags, CreatedAt: server.CreatedAt,
		})
	}
	for _, group := range w.Project.ServerGroups() {
		taken.Groups = append(taken.Groups,
			cloudsim.ServerGroupSeed{UUID: group.UUID, Name: group.Name, Zone: group.Zone, Tags: group.Tags})
	}
	for _, member := range w.Project.Members(w.pool) {
		taken.Members = append(taken.Members, cloudsim.MemberSeed{
			Name: member.Name, ProtocolPort: member.ProtocolPort, MonitorPort: member.MonitorPort, Tags: member.Tags,
		})
	}
	return taken
}

// A record is a stored text, with its place, such as "Machine annotation KEY", and the name of what it is on.
type record struct{ place, owner, text string }

func (s snapshot) records() []record {
	var all []record
	add := func(place, owner string, values map[string]string) {
		for key, text := range values {
			all = append(all, record{place + " " + key, owner, text})
		}
	}
	for _, set := range s.Sets {
		add("MachineSet label", set.Name, set.Labels)
		add("MachineSet annotation", set.Name, set.Annotations)
	}
	for _, machine := range s.Machines {
		add("Machine label", machine.Name, machine.Labels)
		add("Machine annotation", machine.Name, machine.Annotations)
		for _, hook := range machine.Spec.LifecycleHooks.PreDrain {
			add("Machine preDrain", machine.Name, map[string]string{hook.Name: hook.Owner})
		}
		if id := machine.Spec.ProviderID; id != nil {
			scheme, _, _ := strings.Cut(*id, "://")
			add("Machine providerID", machine.Name, map[string]string{scheme: *id})
		}
		if status := machine.Status.ProviderStatus; status != nil {
			all = append(all, record{"Machine providerStatus", machine.Name, string(status.Raw)})
		}
	}
	add("ConfigMap data", s.State.Name, s.State.Data)
	for _, server := range s.Servers {
		add("server tag", server.Name, server.Tags)
		add("volume tag", server.Name, server.RootVolumeTags)
	}
	for _, group := range s.Groups {
		add("group tag", group.Name, group.Tags)
	}
	for _, member := range s.Members {
		add("member tag", member.Name, member.Tags)
	}
	return all
}

func (r record) isJSON() bool { return strings.HasPrefix(r.text, "{") }

// values returns every stored value, with those of a JSON record one by one.
func (w *world) values(of snapshot) facts {
	seen := facts{}
	for _, r := range of.records() {
		if strings.HasSuffix(r.place, capacityLabels) {
			// A list that may gain entries.
			for entry := range strings.SplitSeq(r.text, ",") {
				seen.add(r.owner, r.place, entry)
			}
			continue
		}
		var value any = r.text
		if r.isJSON() {
			require.NoError(w.T, json.Unmarshal([]byte(r.text), &value))
		}
		walkJSON("", value, func(path string, leaf any) { seen.add(r.owner, r.place+path, fmt.Sprintf("%#v", leaf)) })
	}
	return seen
}

// restore puts a snapshot into an empty world. It returns it with the names and IDs that its objects have there.
func (w *world) restore(stored snapshot) snapshot {
	w.T.Helper()
	// Nodes are cluster-wide, so the Machines need names of this scenario.
	renames := map[string]string{stored.Pool: w.pool}
	for _, machine := range stored.Machines {
		renames[machine.Name] = w.Name(machine.Name)
	}
	stored = w.replaceIn(stored, renames)
	stored = w.replaceIn(stored, w.createObjects(stored))

	for _, set := range stored.Sets {
		scenario.Update(w.Scenario, set.Name, func(live *machinev1.MachineSet) { live.Annotations = set.Annotations })
	}
	for _, machine := range stored.Machines {
		w.restoreMachine(machine)
	}
	state := &corev1.ConfigMap{ObjectMeta: w.Meta(stored.State.Name), Data: stored.State.Data}
	w.Create(state)
	for _, group := range stored.Groups {
		w.Project.AddServerGroup(group)
	}
	for _, server := range stored.Servers {
		w.Project.AddServer(server)
	}
	for _, member := range stored.Members {
		member.Address = w.Server(member.Tags[scenario.NameTag]).PrivateAddresses()[0]
		w.Project.AddMember(w.pool, member)
	}
	return stored
}

// createObjects makes the Machines and their sets, without records, and returns each one's new UID by its old.
func (w *world) createObjects(stored snapshot) map[string]string {
	uids := map[string]string{}
	for _, machine := range stored.Machines {
		created := &machinev1.Machine{ObjectMeta: w.Meta(machine.Name), Spec: machine.Spec}
		created.Labels, created.Finalizers = machine.Labels, machine.Finalizers
		w.Create(created)
		uids[string(machine.UID)] = string(created.UID)
	}
	for _, set := range stored.Sets {
		w.NewMachineSetOf(set.Name, func(template *scenario.Template) {
			clear(template.ProviderSpec)
			require.NoError(w.T, json.Unmarshal(set.Spec.Template.Spec.ProviderSpec.Value.Raw, &template.ProviderSpec))
		})
		var created machinev1.MachineSet
		w.Get(set.Name, &created)
		uids[string(set.UID)] = string(created.UID)
	}
	return uids
}

func (w *world) restoreMachine(machine machinev1.Machine) {
	scenario.Update(w.Scenario, machine.Name, func(live *machinev1.Machine) { live.Annotations = machine.Annotations })
	// The Node and the addresses are those of this world, once they are seen.
	machine.Status.NodeRef, machine.Status.Addresses = nil, nil
	w.Eventually("the status of "+machine.Name+" to be stored", func() error {
		live := w.Machine(machine.Name)
		live.Status = machine.Status
		return w.Client.Status().Update(w.Ctx, live)
	})
}

func (w *world) replaceIn(stored snapshot, replacements map[string]string) (replaced snapshot) {
	text, err := json.Marshal(stored)
	require.NoError(w.T, err)
	var pairs []string
	// Backwards, so that a name comes before any that it begins with.
	for _, old := range slices.Backward(slices.Sorted(maps.Keys(replacements))) {
		pairs = append(pairs, old, replacements[old])
	}
	require.NoError(w.T, json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &replaced))
	return replaced
}
