package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	capacityOld = "machine.openshift.io/"
	capacityNew = "capacity.cluster-autoscaler.kubernetes.io/"

	capacityGiB = 1 << 30
)

// capacityNode is the Node that the autoscaler imagines for a set at zero.
type capacityNode struct {
	Cores, MemoryBytes, DiskBytes int64
	// GPUs maps a resource name to its count.
	GPUs   map[string]int64
	Labels map[string]string
}

// capacityAsAutoscalerReads follows the autoscaler's rules, for a revision that reads the old keys or the new.
func capacityAsAutoscalerReads(annotations map[string]string, oldKeys bool) (node capacityNode, err error) {
	quantity := func(key string) int64 {
		parsed, failure := resource.ParseQuantity(annotations[key])
		if failure != nil {
			err = fmt.Errorf("%s: %w", key, failure)
		}
		return parsed.Value()
	}
	integer := func(key string) int64 {
		parsed, failure := strconv.ParseInt(annotations[key], 10, 64)
		if failure != nil {
			err = fmt.Errorf("%s: %w", key, failure)
		}
		return parsed
	}
	var gpus int64
	gpuType := "nvidia.com/gpu"
	if oldKeys {
		node.Cores, node.MemoryBytes, gpus = quantity(capacityOld+"vCPU"), integer(capacityOld+"memoryMb")<<20, integer(capacityOld+"GPU")
	} else {
		node.Cores, node.MemoryBytes, gpus = quantity(capacityNew+"cpu"), quantity(capacityNew+"memory"), integer(capacityNew+"gpu-count")
		gpuType = annotations[capacityNew+"gpu-type"]
	}
	if gpus > 0 && gpuType != "" {
		node.GPUs = map[string]int64{gpuType: gpus}
	}
	if annotations[capacityNew+"ephemeral-disk"] != "" {
		node.DiskBytes = quantity(capacityNew + "ephemeral-disk")
	}
	node.Labels = map[string]string{}
	for entry := range strings.SplitSeq(annotations[capacityNew+"labels"], ",") {
		if key, value, ok := strings.Cut(entry, "="); ok {
			node.Labels[key] = value
		}
	}
	return node, err
}

// capacityWait waits until every revision of the autoscaler would imagine that Node, and returns the annotations.
func capacityWait(s *scenario.Scenario, name string, want capacityNode) map[string]string {
	s.T.Helper()
	if want.Labels == nil {
		want.Labels = map[string]string{"kubernetes.io/arch": "amd64"}
	}
	maps.Copy(want.Labels, map[string]string{
		"csi.cloudscale.ch/zone": "lpg1", "topology.kubernetes.io/zone": "lpg1", "topology.kubernetes.io/region": "lpg",
	})
	var set machinev1.MachineSet
	s.Eventually("the capacity of MachineSet "+name, func() error {
		set = machinev1.MachineSet{}
		s.Get(name, &set)
		want.Labels["node.kubernetes.io/instance-type"] = machines.Spec(machines.FromTemplate(&set)).Spec.Flavor
		for _, oldKeys := range []bool{true, false} {
			if node, err := capacityAsAutoscalerReads(set.Annotations, oldKeys); err != nil {
				return err
			} else if !assert.ObjectsAreEqual(want, node) {
				return fmt.Errorf("the autoscaler reads %+v from %v", node, set.Annotations)
			}
		}
		return nil
	})
	return set.Annotations
}

func capacityWithout(annotations map[string]string, key string) map[string]string {
	rest := maps.Clone(annotations)
	delete(rest, capacityNew+key)
	return rest
}

func TestCapacityOfTheExampleSets(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.Apply("worker-machineset.yaml")
	s.Apply("gpu-machineset-zero.yaml")

	worker := capacityWait(s, "worker", capacityNode{Cores: 4, MemoryBytes: 16 * capacityGiB, DiskBytes: 100 * capacityGiB})
	assert.Subset(t, worker, map[string]string{
		capacityOld + "vCPU": "4", capacityOld + "memoryMb": "16384", capacityOld + "GPU": "0", capacityNew + "ephemeral-disk": "100Gi",
	})
	gpu := capacityWait(s, "gpu", capacityNode{
		Cores: 16, MemoryBytes: 128 * capacityGiB, DiskBytes: 200 * capacityGiB, GPUs: map[string]int64{"nvidia.com/gpu": 1},
		Labels: map[string]string{"kubernetes.io/arch": "amd64", "example.net/accelerator": "yes"},
	})
	assert.Subset(t, gpu, map[string]string{
		capacityOld + "vCPU": "16", capacityOld + "memoryMb": "131072", capacityOld + "GPU": "1", capacityNew + "ephemeral-disk": "200Gi",
		capacityOld + "cluster-api-autoscaler-node-group-max-size": "2",
	})

	s.Scale("gpu", 1)
	machine := s.WaitMachines("gpu", 1, scenario.Provisioned)[0]
	assert.Equal(t, "gpu2-128-16-1-200", s.Machine(machine).Labels["machine.openshift.io/instance-type"])
}

func TestCapacityFollowsTheSpecAndThenRests(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	s.NewMachineSet("master", 0, scenario.Label(scenario.RoleLabel, "master"))
	s.NewMachineSet("app", 0, scenario.Set("flavor", "gpu2-128-16-1-200"))
	capacityWait(s, "app", capacityNode{Cores: 16, MemoryBytes: 128 * capacityGiB, DiskBytes: 100 * capacityGiB, GPUs: map[string]int64{"nvidia.com/gpu": 1}})

	// Its name gives nothing away, and the provider's list of flavors is older than it.
	s.Project.AddFlavor("brand-new", 6, 20, "lpg1")
	s.EditMachineSet("app", scenario.Set("flavor", "brand-new"), scenario.Unset("rootVolumeSizeGB"))
	want := capacityNode{Cores: 6, MemoryBytes: 20 * capacityGiB}
	capacityWait(s, "app", want)
	s.WaitEvent("app", "CapacityUpdated")

	scenario.Update(s, "app", func(set *machinev1.MachineSet) { set.Annotations = nil })
	capacityWait(s, "app", want)

	patches := func() []cluster.APIRequest {
		return slices.DeleteFunc(s.Proxy.Writes(), func(r cluster.APIRequest) bool { return r.Resource != "machinesets" || r.Subresource != "" })
	}
	s.Provider.Kill()
	before := len(patches())
	s.StartProvider()
	s.WaitMetricAtLeast("controller_runtime_reconcile_total", cluster.Labels{"controller": "machineset-capacity"}, 2)
	require.Len(t, patches(), before, "writes to sets that were right")
	var master machinev1.MachineSet
	s.Get("master", &master)
	assert.Empty(t, master.Annotations)
}
