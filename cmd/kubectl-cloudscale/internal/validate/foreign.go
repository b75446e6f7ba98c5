package validate

import (
	"encoding/json"
	"slices"
	"strings"
)

// LeftOut is a Machine or MachineSet of another cloud, which was not checked.
type LeftOut struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Object string `json:"object"`
	// Kind is that of its providerSpec.
	Kind string `json:"kind"`
}

// otherClouds are how the providerSpec kinds of OpenShift's own providers begin.
var otherClouds = []string{
	"alibaba", "aws", "azure", "baremetal", "gcp", "ibmcloud", "kubevirt", "libvirt", "nutanix", "openstack", "ovirt",
	"powervs", "vsphere",
}

// foreignKind returns the kind of a providerSpec that is surely another cloud's, or nothing. The provider ignores
// the kind, so a spec that was copied with one and has our fields is ours.
func (d document) foreignKind() string {
	type machineSpec struct {
		ProviderSpec struct {
			Value struct {
				Kind, Image                                           json.RawMessage
				TokenSecret, BaseDomain, RootVolumeSizeGB, Interfaces json.RawMessage
			}
		}
	}
	var object struct {
		Spec struct {
			machineSpec
			Template struct{ Spec machineSpec }
		}
	}
	_ = json.Unmarshal(d.json, &object) // What does not fit is faulted by the check.
	spec := object.Spec.ProviderSpec.Value
	if d.Kind == "MachineSet" {
		spec = object.Spec.Template.Spec.ProviderSpec.Value
	}
	kind := strings.Trim(string(spec.Kind), `"`)
	ours := strings.HasPrefix(string(spec.Image), `"custom:`) ||
		len(slices.Concat(spec.TokenSecret, spec.BaseDomain, spec.RootVolumeSizeGB, spec.Interfaces)) > 0
	names := func(cloud string) bool { return strings.HasPrefix(strings.ToLower(kind), cloud) }
	if ours || !slices.ContainsFunc(otherClouds, names) {
		return ""
	}
	return kind
}
