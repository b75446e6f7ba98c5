package machines

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// maxHostName bounds the label kubernetes.io/hostname. The vendor's own tests cut server names to it too.
const maxHostName = validation.LabelValueMaxLength

// generatedName is like the names that the API server gives a set's Machines.
func generatedName(set string) string {
	const random = "xxxxx"
	prefix := set + "-"
	return prefix[:min(len(prefix), maxHostName-len(random))] + random
}

// NameWarnings says why the cloud or a kubelet may refuse the name of a Machine that has no server yet.
// They are no errors: the cloud's limit is not documented, and user data can set another host name.
func NameWarnings(machine *machinev1.Machine) providerspec.Problems {
	if Provisioned(machine) {
		return nil
	}
	var warnings providerspec.Problems
	warn := func(suggestion, format string, args ...any) {
		warnings = append(warnings, providerspec.Problem{
			Field: "metadata.name", Message: fmt.Sprintf(format, args...), Suggestion: suggestion,
		})
	}
	server := Spec(machine).Spec.ServerName(machine.Name)
	switch {
	case len(machine.Name) > maxHostName:
		warn("shorten it", "has %d characters; a kubelet cannot register a host name of more than %d, and the "+
			"cloud may refuse it", len(machine.Name), maxHostName)
	case len(server) > maxHostName:
		warn("shorten the name or baseDomain", "gives the server name %.100q of %d characters; the cloud may refuse "+
			"more than %d, and a kubelet cannot register it as its host name", server, len(server), maxHostName)
	}
	if strings.Contains(server, ".-") || strings.Contains(server+".", "-.") {
		warn("start and end each part of baseDomain with a letter or digit",
			"gives the server name %.100q, which is no host name, so the cloud or a kubelet may refuse it", server)
	}
	return warnings
}

// Warnings returns those of the providerSpec and of the name.
func Warnings(machine *machinev1.Machine) providerspec.Problems {
	return slices.Concat(Spec(machine).Warnings, NameWarnings(machine))
}
