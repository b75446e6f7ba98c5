package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// sampleApply fills a sample in, as its kustomization tells users to, and applies it. Further pairs are replaced too.
func sampleApply(p *plugin, sample string, further ...string) {
	path, err := cluster.RepoPath("config", "samples", sample+".yaml")
	require.NoError(p, err)
	text, err := os.ReadFile(path)
	require.NoError(p, err)
	filled := strings.NewReplacer(append(further,
		"CLUSTER_ID", scenario.ClusterID, cluster.InstallNamespace, p.s.Namespace, "replicas: 3", "replicas: 0",
		"00000000-0000-0000-0000-000000000000", scenario.SubnetUUID,
	)...).Replace(string(text))
	p.s.Kubectl("apply", "-f", p.file(sample+".yaml", filled))
}

// sampleVolume adds a bound claim on a volume of the zone, as cloudscale's CSI driver leaves it.
func sampleVolume(s *scenario.Scenario, zone string) workload.Edit {
	name, size := s.Name("data"), corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	inZone := corev1.NodeSelectorRequirement{Key: cluster.CSIZoneLabel,
		Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	volume.Spec = corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
		}},
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "csi.cloudscale.ch", VolumeHandle: name}
	s.Create(volume)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Meta(name)}
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	claim.Spec.VolumeName, claim.Spec.AccessModes, claim.Spec.Resources.Requests = name, modes, size
	s.Create(claim)
	return func(pod *corev1.PodTemplateSpec) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	}
}

func TestTheSamplesScaleFromZeroForAVolumeASelectorAndAGPU(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	p := pluginOf(t, s)
	s.Project.AddCustomImage("rhcos")
	s.SetSecret("cloudscale-rw-token", map[string]string{"token": s.Token})
	sampleApply(p, "user-data-secret")
	sampleApply(p, "gpu-machineset")
	sampleApply(p, "worker-machineset", "zone: lpg1", "zone: rma1", "Private", "Public")
	sampleApply(p, "storage-machineset")
	s.Autoscale("worker", 0, 2)
	s.Autoscale("storage", 0, 2)
	scaler := s.StartAutoscaler(autoscaler.Options{})

	s.NewDeployment("database", 1, sampleVolume(s, "rma1"))
	s.NewDeployment("training", 1, workload.Needs("nvidia.com/gpu", "1"), workload.Tolerates("nvidia.com/gpu"))
	s.NewDeployment("osd", 1, workload.Tolerates("storagenode"), func(pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{
			corev1.LabelInstanceTypeStable: "plus-32-8", corev1.LabelTopologyZone: "lpg1",
			corev1.LabelTopologyRegion: "lpg",
		}
	})
	for deployment, set := range map[string]string{"database": "worker", "training": "gpu", "osd": "storage"} {
		assert.Equal(t, s.WaitRunning(set, 1), s.WaitPods(deployment, 1), deployment)
	}
	assert.Len(t, scaler.Moves(), 3)
	gpu := s.WaitRunning("gpu", 1)[0]
	scenario.WaitFor(s, gpu, "tell the autoscaler to wait for its GPU", func(node *corev1.Node) bool {
		return node.Labels["cluster-api/accelerator"] != ""
	})
	assert.Empty(t, preflightEvents(s, "gpu"))
}
