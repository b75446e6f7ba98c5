package exporters

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestEverySetGetsAServiceNameOfItsOwn(t *testing.T) {
	assert.Equal(t, "host-exporter-2022", nameFor("2022"))
	seen := map[string]bool{}
	for _, set := range []string{"win.2022", "win-2022", strings.Repeat("a", 252) + "b", strings.Repeat("a", 252) + "c"} {
		name := nameFor(set)
		assert.Empty(t, validation.IsDNS1035Label(name), set)
		assert.False(t, seen[name], set)
		seen[name] = true
	}
}

func TestEachMachineIsOneTarget(t *testing.T) {
	machine := func(name string, internal ...string) *machinev1.Machine {
		m := &machinev1.Machine{}
		m.Name, m.Status.Addresses = name, []corev1.NodeAddress{{Type: corev1.NodeExternalIP, Address: "192.0.2.1"}}
		for _, address := range internal {
			m.Status.Addresses = append(m.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
		}
		return m
	}
	renamed, failed := machine("renamed", "10.0.0.1"), machine("failed", "10.0.0.9")
	renamed.Status.NodeRef, failed.Status.Phase = &corev1.ObjectReference{Name: "node"}, new(machinev1.PhaseFailed)

	targets, unreachable := targetsOf([]*machinev1.Machine{
		machine("dual", "fd00::2", "10.0.0.2", "10.1.0.2"), machine("six", "fe80::3", "fd00::3"), machine("public"), renamed, failed, {},
	})
	assert.Equal(t, []string{"public"}, unreachable)
	assert.Equal(t, map[string][]target{
		"s-ipv4-0": {{netip.MustParseAddr("10.0.0.1"), "node"}, {netip.MustParseAddr("10.0.0.2"), "dual"}},
		"s-ipv6-0": {{netip.MustParseAddr("fd00::3"), "six"}},
	}, slicesOf("s", targets))

	many := make([]target, sliceCapacity+1)
	assert.Len(t, slicesOf("s", many), 2)
}

func TestSettings(t *testing.T) {
	read := func(port string, pairs ...string) (settings, error) {
		set := &machinev1.MachineSet{}
		set.Annotations = map[string]string{portAnnotation: port}
		for i := 0; i < len(pairs); i += 2 {
			set.Annotations[portAnnotation+pairs[i]] = pairs[i+1]
		}
		return settingsOf(set)
	}
	s, err := read("Windows\n")
	require.NoError(t, err)
	assert.Equal(t, settings{enabled: true, port: 9182, path: "/metrics", interval: 30 * time.Second}, s)

	for want, pairs := range map[string][]string{
		"-path must be a path":                    {"-path", "metrics"},
		"-interval must be a duration":            {"-interval", "30"},
		"-ca-secret must be the name of a Secret": {"-ca-secret", "other/ca"},
		"-client-secret is empty":                 {"-client-secret", ""},
		"-tls is unknown":                         {"-tls", "true"},
	} {
		_, err := read("9100", pairs...)
		assert.ErrorContains(t, err, want)
	}
	for _, port := range []string{"0", "65536", "true"} {
		_, err := read(port)
		assert.ErrorContains(t, err, "must be windows or a port")
	}
}
