package adopt

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// passingTaints start the taints that controllers put on a Node for a while. Nodelink would make them permanent.
var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cilium.io/",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "UpdateInProgress",
}

func (o Options) role() string { return cmp.Or(o.Role, o.MachineSet) }

func (p *Plan) selectorLabels() map[string]string {
	return map[string]string{machinev1.MachineClusterIDLabel: p.ClusterID, machines.SetLabel: p.MachineSet}
}

func (p *Plan) machineLabels() map[string]string {
	labels := p.selectorLabels()
	if p.SetExists {
		maps.Copy(labels, p.existingSet.Spec.Template.Labels)
		return labels
	}
	labels[machines.RoleLabel], labels[machines.TypeLabel] = p.options.role(), p.options.role()
	return labels
}

// describe makes the Machines, and the set after the last server, which is the newest.
func (p *Plan) describe() (err error) {
	for i := range p.Servers {
		if p.Servers[i].machine, err = p.machineFor(p.Servers[i]); err != nil {
			return err
		}
	}
	if p.set = p.existingSet; !p.SetExists {
		p.set, err = p.setFor(p.Servers[len(p.Servers)-1])
	}
	return err
}

// machineFor has no providerID: the provider finds the server by its tags, and proves thereby that it is ours.
func (p *Plan) machineFor(c Candidate) (*machinev1.Machine, error) {
	spec, err := p.machineSpec(p.providerSpecOf(c), c.node)
	if p.SetExists {
		spec.LifecycleHooks = p.existingSet.Spec.Template.Spec.LifecycleHooks
	}
	return &machinev1.Machine{
		TypeMeta:   metav1.TypeMeta{APIVersion: machinev1.GroupVersion.String(), Kind: "Machine"},
		ObjectMeta: metav1.ObjectMeta{Namespace: p.session.Namespace, Name: c.Machine, Labels: p.machineLabels()},
		Spec:       spec,
	}, err
}

// setFor leaves the set's own label off the MachineSet, so that this label picks the Machines out of the manifests.
func (p *Plan) setFor(model Candidate) (*machinev1.MachineSet, error) {
	provider := p.providerSpecOf(model)
	provider.Flavor, provider.Image = cmp.Or(p.options.Flavor, provider.Flavor), cmp.Or(p.options.Image, provider.Image)
	spec, err := p.machineSpec(provider, model.node)
	return &machinev1.MachineSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: machinev1.GroupVersion.String(), Kind: "MachineSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: p.session.Namespace, Name: p.MachineSet, Labels: map[string]string{machinev1.MachineClusterIDLabel: p.ClusterID}},
		Spec: machinev1.MachineSetSpec{
			Replicas: new(int32(len(p.Servers))),
			Selector: metav1.LabelSelector{MatchLabels: p.selectorLabels()},
			Template: machinev1.MachineTemplateSpec{ObjectMeta: machinev1.ObjectMeta{Labels: p.machineLabels()}, Spec: spec},
		},
	}, err
}

// machineSpec carries over the labels and taints of the Node, so that a replacement takes the same pods.
func (p *Plan) machineSpec(provider providerspec.Spec, node *corev1.Node) (machinev1.MachineSpec, error) {
	raw, err := json.Marshal(provider)
	spec := machinev1.MachineSpec{ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Raw: raw}}}
	spec.Labels = maps.Clone(p.NodeLabels)
	if node != nil {
		spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
			return slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
		})
	}
	return spec, err
}

func (p *Plan) providerSpecOf(c Candidate) providerspec.Spec {
	server := c.server
	spec := providerspec.Spec{
		Zone: server.Zone.Slug, Flavor: server.Flavor.Slug, Image: server.Image.Slug, RootVolumeSizeGB: server.RootVolume().SizeGB,
		AntiAffinityKey: cmp.Or(p.options.AntiAffinityKey, p.ClusterID+"_"+p.MachineSet),
		TokenSecret:     reference(p.options.TokenSecret), UserDataSecret: reference(p.options.UserDataSecret),
	}
	if p.SetExists {
		template := machines.Spec(machines.FromTemplate(p.existingSet)).Spec
		spec.AntiAffinityKey, spec.UserDataSecret = template.AntiAffinityKey, template.UserDataSecret
		spec.UserDataSecretSelector = template.UserDataSecretSelector
	}
	spec.LoadBalancerPools = c.pools()
	_, spec.BaseDomain, _ = strings.Cut(server.Name, ".")
	for _, nic := range server.Interfaces {
		if nic.IsPublic() {
			spec.Interfaces = append(spec.Interfaces, providerspec.Interface{Type: "Public"})
			spec.UseIPV6 = new(slices.ContainsFunc(nic.Addresses, func(a cloud.Address) bool { return strings.Contains(a.Address, ":") }))
			continue
		}
		private := providerspec.Interface{Type: "Private", NetworkUUID: nic.Network.UUID, Addresses: []providerspec.Address{}}
		for _, address := range nic.Addresses {
			private.Addresses = append(private.Addresses, providerspec.Address{SubnetUUID: address.Subnet.UUID})
		}
		spec.Interfaces = append(spec.Interfaces, private)
	}
	return spec
}

func reference(secret string) *corev1.LocalObjectReference {
	if secret == "" {
		return nil
	}
	return &corev1.LocalObjectReference{Name: secret}
}

func differences(a, b providerspec.Spec) []string {
	var fields []string
	for field, same := range map[string]bool{
		"zone": a.Zone == b.Zone, "flavor": a.Flavor == b.Flavor, "image": a.Image == b.Image,
		"rootVolumeSizeGB": a.RootVolumeSizeGB == b.RootVolumeSizeGB, "interfaces": reflect.DeepEqual(a.Interfaces, b.Interfaces),
	} {
		if !same {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// Manifests returns the Machines and then the MachineSet. A set that came first would make servers of its own.
func (p *Plan) Manifests() ([]*unstructured.Unstructured, error) {
	var objects []runtime.Object
	for _, c := range p.Servers {
		objects = append(objects, c.machine)
	}
	var manifests []*unstructured.Unstructured
	for _, object := range append(objects, p.set) {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		unstructured.RemoveNestedField(content, "status")
		manifests = append(manifests, &unstructured.Unstructured{Object: content})
	}
	return manifests, nil
}
