package exporters

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const (
	// ownLabel is on every object that the controller made, with the name of its Service. No other is changed.
	ownLabel  = machines.AnnotationPrefix + "host-exporter"
	managedBy = "machine-api-provider-cloudscale"
	portName  = "metrics"

	// sliceCapacity is the most that the API server accepts.
	sliceCapacity = 1000
)

// nameFor returns the name of the set's objects. A Service's name is stricter than a MachineSet's.
func nameFor(set string) string {
	name := "host-exporter-" + set
	if len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	digest := sha256.Sum256([]byte(set))
	name = strings.ReplaceAll(name, ".", "-")
	return fmt.Sprintf("%s-%x", name[:min(len(name), validation.DNS1035LabelMaxLength-9)], digest[:4])
}

// target is one host to scrape.
type target struct {
	address netip.Addr
	node    string
}

// targetsOf gives each Machine one address, so that none is scraped twice, and names those that have a
// server but no such address. A failed Machine's address may be another server's by now.
func targetsOf(members []*machinev1.Machine) (targets []target, unreachable []string) {
	for _, machine := range members {
		if len(machine.Status.Addresses) == 0 || machines.Phase(machine) == machinev1.PhaseFailed {
			continue
		}
		found := target{node: machine.Name}
		if machine.Status.NodeRef != nil {
			found.node = machine.Status.NodeRef.Name
		}
		for _, address := range machine.Status.Addresses {
			ip, err := netip.ParseAddr(address.Address)
			if err == nil && address.Type == corev1.NodeInternalIP && ip.IsGlobalUnicast() && (!found.address.IsValid() || found.address.Is6() && ip.Is4()) {
				found.address = ip
			}
		}
		if found.address.IsValid() {
			targets = append(targets, found)
		} else {
			unreachable = append(unreachable, machine.Name)
		}
	}
	slices.SortStableFunc(targets, func(a, b target) int { return a.address.Compare(b.address) })
	return targets, unreachable
}

// reference is what Prometheus takes the Node's name from.
func (t target) reference() *corev1.ObjectReference {
	return &corev1.ObjectReference{Kind: "Node", Name: t.node}
}

func fillService(service *corev1.Service, port int32) {
	service.Spec.ClusterIP, service.Spec.Selector = corev1.ClusterIPNone, nil
	service.Spec.Ports = []corev1.ServicePort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port)}}
}

//nolint:staticcheck // Older Prometheus operators read nothing else.
type (
	endpoints       = corev1.Endpoints
	endpointsSubset = corev1.EndpointSubset
)

func fillEndpoints(object *endpoints, targets []target, port int32) {
	// Kubernetes would otherwise copy them into a second slice, and each host be found twice.
	object.Labels[discoveryv1.LabelSkipMirror] = "true"
	object.Subsets = nil
	if len(targets) == 0 {
		return
	}
	subset := endpointsSubset{Ports: []corev1.EndpointPort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: port}}}
	for _, t := range targets {
		subset.Addresses = append(subset.Addresses, corev1.EndpointAddress{IP: t.address.String(), TargetRef: t.reference()})
	}
	object.Subsets = []endpointsSubset{subset}
}

// slicesOf returns the targets of each EndpointSlice, by its name. A slice holds one address family.
func slicesOf(service string, targets []target) map[string][]target {
	byFamily, byName := map[discoveryv1.AddressType][]target{}, map[string][]target{}
	for _, t := range targets {
		byFamily[t.family()] = append(byFamily[t.family()], t)
	}
	for family, all := range byFamily {
		for i, chunk := range slices.Collect(slices.Chunk(all, sliceCapacity)) {
			byName[fmt.Sprintf("%s-%s-%d", service, strings.ToLower(string(family)), i)] = chunk
		}
	}
	return byName
}

func (t target) family() discoveryv1.AddressType {
	if t.address.Is4() {
		return discoveryv1.AddressTypeIPv4
	}
	return discoveryv1.AddressTypeIPv6
}

func fillSlice(slice *discoveryv1.EndpointSlice, service string, targets []target, port int32) {
	slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = service, managedBy
	slice.AddressType, slice.Endpoints = targets[0].family(), nil
	slice.Ports = []discoveryv1.EndpointPort{{Name: new(portName), Protocol: new(corev1.ProtocolTCP), Port: &port}}
	for _, t := range targets {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{t.address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}, TargetRef: t.reference(),
		})
	}
}
