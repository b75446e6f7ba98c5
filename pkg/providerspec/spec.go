// Package providerspec holds the providerSpec and providerStatus of a
// cloudscale.ch Machine, and the one decoder and validator for the former.
package providerspec

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Spec is the value of a Machine's spec.providerSpec. Read it with [Parse]:
// encoding/json alone neither accepts all that clusters hold nor validates it.
type Spec struct {
	// Zone is the slug of the server's zone, such as lpg1 or rma1.
	// Unset means the project's default zone.
	Zone string `json:"zone,omitempty"`

	// Flavor is the slug of the server's size, such as plus-16-4.
	Flavor string `json:"flavor" jsonschema:"minLength=1"`

	// Image is the slug of a stock image, custom:<slug> for the newest custom
	// image with that slug, or the UUID of a custom image.
	Image string `json:"image" jsonschema:"minLength=1"`

	// RootVolumeSizeGB is the size of the root volume in GiB, at least 10.
	// Unset means the cloud's default.
	RootVolumeSizeGB int `json:"rootVolumeSizeGB,omitempty" jsonschema:"minimum=10"`

	// BaseDomain is appended to the Machine's name to form the server's name.
	BaseDomain string `json:"baseDomain,omitempty"`

	// Tags are set on the server, beside the provider's own, and kept up to date.
	Tags map[string]string `json:"tags,omitempty"`

	// RootVolumeTags are set on the root volume and kept up to date.
	RootVolumeTags map[string]string `json:"rootVolumeTags,omitempty"`

	// AntiAffinityKey puts servers with the same key on different hosts, in
	// managed server groups of up to four.
	AntiAffinityKey string `json:"antiAffinityKey,omitempty"`

	// ServerGroups are the UUIDs of existing server groups to join.
	ServerGroups []string `json:"serverGroups,omitempty" jsonschema:"format=uuid"`

	// SSHKeys are public keys, each a whole authorized_keys line.
	SSHKeys []string `json:"sshKeys,omitempty"`

	// UseIPV6 says whether the public interface gets an IPv6 address.
	// Unset means that it does.
	UseIPV6 *bool `json:"useIPV6,omitempty"`

	// Interfaces are the server's network interfaces, in order.
	// Unset means one interface on the public internet.
	Interfaces []Interface `json:"interfaces,omitempty"`

	// TokenSecret names the Secret, in the Machine's namespace, whose key "token"
	// holds the API token. Unset means the provider's CLOUDSCALE_API_TOKEN.
	TokenSecret *corev1.LocalObjectReference `json:"tokenSecret,omitempty"`

	// UserDataSecret names the Secret, in the Machine's namespace, whose key
	// "userData" holds the Jsonnet template of the user data. Unset means none.
	UserDataSecret *corev1.LocalObjectReference `json:"userDataSecret,omitempty"`

	// UserDataSecretSelector selects further Secrets for the template to read.
	// An empty selector selects every Secret in the namespace.
	UserDataSecretSelector *metav1.LabelSelector `json:"userDataSecretSelector,omitempty"`

	// LoadBalancerPools are the load balancer pools that the Machine serves.
	LoadBalancerPools []LoadBalancerPool `json:"loadBalancerPools,omitempty"`
}

// ServerName returns the name of the server of the named Machine.
func (s Spec) ServerName(machineName string) string {
	if s.BaseDomain == "" {
		return machineName
	}
	return machineName + "." + s.BaseDomain
}

const (
	typePublic  = "Public"
	typePrivate = "Private"
)

// Interface is one network interface of a server.
type Interface struct {
	// Type is Public or Private. Anything but exactly Public counts as Private.
	Type string `json:"type,omitempty" jsonschema:"enum=Public,enum=Private"`

	// NetworkUUID is the private network to attach.
	// It may be left out when an address names a subnet.
	NetworkUUID string `json:"networkUUID,omitempty" jsonschema:"format=uuid"`

	// Addresses are the addresses of a private interface. Unset means one that
	// the cloud picks; an empty list means no address at all.
	Addresses []Address `json:"addresses,omitzero"`
}

// IsPublic reports whether the interface is on the public internet, in which
// case its other fields are ignored.
func (i Interface) IsPublic() bool {
	return i.Type == typePublic
}

// Address is one address of a private interface.
type Address struct {
	// SubnetUUID is the subnet that the address comes from.
	SubnetUUID string `json:"subnetUUID,omitempty" jsonschema:"format=uuid"`

	// Address is a fixed IP address. Unset means one that the cloud picks.
	Address string `json:"address,omitempty"`
}

// LoadBalancerPool is a pool of a cloudscale.ch load balancer.
type LoadBalancerPool struct {
	// UUID identifies the pool, not its load balancer.
	UUID string `json:"uuid" jsonschema:"format=uuid"`

	// Port is the port of the server that receives the traffic.
	Port int `json:"port" jsonschema:"minimum=1,maximum=65535"`

	// MonitorPort is the port that the pool's health monitor checks.
	// Unset means the same as port.
	MonitorPort int `json:"monitorPort,omitempty" jsonschema:"minimum=1,maximum=65535"`
}
