package capacity

import (
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const (
	labelsKey = "capacity.cluster-autoscaler.kubernetes.io/labels"
	// addedLabelsKey holds the entries of that list that follow the template. All others are a person's, and win.
	// It is stored data.
	addedLabelsKey = machines.AnnotationPrefix + "capacity-labels"
	// csiZoneLabel is what the node affinity of a cloudscale.ch volume names.
	csiZoneLabel = "csi.cloudscale.ch/zone"
)

// nodeLabels returns what the cloud controller manager and the CSI driver will put on the set's Nodes.
func nodeLabels(set *machinev1.MachineSet, spec providerspec.Result) map[string]string {
	labels := map[string]string{corev1.LabelInstanceTypeStable: spec.Spec.Flavor}
	if zone := spec.Spec.Zone; zone != "" && spec.Sound("zone") {
		labels[csiZoneLabel], labels[corev1.LabelTopologyZone] = zone, zone
		labels[corev1.LabelTopologyRegion] = machines.ServerLabels("", zone)[machinecontroller.MachineRegionLabelName]
	}
	for key := range set.Spec.Template.Spec.Labels {
		delete(labels, key)
	}
	return labels
}

// entries is a list of key=value, by key.
type entries map[string]string

// parseEntries lets the last of two entries with one key count, as the autoscaler does.
func parseEntries(list string) entries {
	all := entries{}
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		key, value, isPair := strings.Cut(entry, "=")
		switch key = strings.TrimSpace(key); {
		case isPair:
			all[key] = key + "=" + strings.TrimSpace(value)
		case key != "" && all[key] == "":
			all[key] = key // The autoscaler skips it, but it is not ours to drop.
		}
	}
	return all
}

func (e entries) lack(key string) bool { return !strings.Contains(e[key], "=") }

// store leaves a list alone that differs only in its order, so that GitOps has nothing to put back.
func (e entries) store(annotations map[string]string, key string) {
	sorted := slices.Sorted(maps.Values(e))
	if len(e) == 0 {
		delete(annotations, key)
	} else if !slices.Equal(sorted, slices.Sorted(strings.SplitSeq(annotations[key], ","))) {
		annotations[key] = strings.Join(sorted, ",")
	}
}

// personalEntries returns the list without what the provider added to it.
func personalEntries(annotations map[string]string) entries {
	all, added := parseEntries(annotations[labelsKey]), parseEntries(annotations[addedLabelsKey])
	maps.DeleteFunc(all, func(key, entry string) bool { return added[key] == entry })
	return all
}

func addLabels(annotations, labels map[string]string) {
	all, added := personalEntries(annotations), entries{}
	if all.lack(corev1.LabelArchStable) {
		all[corev1.LabelArchStable] = corev1.LabelArchStable + "=amd64"
	}
	for key, value := range labels {
		if all.lack(key) {
			added[key] = key + "=" + value
		}
	}
	maps.Copy(all, added)
	all.store(annotations, labelsKey)
	added.store(annotations, addedLabelsKey)
}

// withdrawLabels takes out the entries that would go stale once nothing keeps them in step.
func withdrawLabels(annotations map[string]string) {
	if _, added := annotations[addedLabelsKey]; added {
		personalEntries(annotations).store(annotations, labelsKey)
		delete(annotations, addedLabelsKey)
	}
}
