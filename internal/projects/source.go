// Package projects finds the cloud project of a Machine through its API token, and proves that the
// token is of the right one.
package projects

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// TokenVariable holds the token for specs that name no Secret.
	TokenVariable = "CLOUDSCALE_API_TOKEN" //nolint:gosec // The name of a variable.
	// TokenKey is the token's key in its Secret.
	TokenKey = "token"
)

// Source is where a token comes from.
type Source struct {
	Namespace string
	// Secret is empty for the provider's environment.
	Secret string
}

func (s Source) String() string {
	if s.Secret == "" {
		return "the variable " + TokenVariable
	}
	return "Secret " + s.Secret
}

// SourceOf returns where the Machine's token comes from. When an edit breaks or drops tokenSecret, the
// source last used stands in, so that the Machine neither changes project nor becomes undeletable.
func SourceOf(machine *machinev1.Machine) (Source, error) {
	source, spec := Source{Namespace: machine.Namespace}, machines.Spec(machine)
	sound := spec.Sound("tokenSecret")
	if sound && spec.Spec.TokenSecret != nil {
		source.Secret = spec.Spec.TokenSecret.Name
		return source, nil
	}
	status := machines.Status(machine)
	source.Secret = status.TokenSecret
	usedEnvironment := status.SeenWith != "" || status.Attempt != nil && status.Attempt.SentWith != ""
	if !sound && source.Secret == "" && !usedEnvironment {
		return source, fault.New(fault.InvalidSpec, "%s", spec.Errors)
	}
	return source, nil
}
