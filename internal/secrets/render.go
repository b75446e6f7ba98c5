package secrets

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// RenderUserData returns the Machine's user data, which is a secret, or a classified error, which is not.
func (s *Store) RenderUserData(ctx context.Context, renderer *userdata.Renderer, machine *machinev1.Machine, spec providerspec.Spec) (string, error) {
	input, err := s.UserDataInput(ctx, machine, spec)
	if err != nil {
		return "", err
	}
	return Render(ctx, renderer, input)
}

// Render is RenderUserData for an input that has been read.
func Render(ctx context.Context, renderer *userdata.Renderer, input userdata.Input) (string, error) {
	if input.Secret == nil {
		return "", nil
	}
	rendered, err := renderer.Render(ctx, input)
	switch {
	case err == nil:
		return rendered, nil
	case errors.Is(err, userdata.ErrBusy), ctx.Err() != nil:
		return "", fault.New(fault.Queued, "waiting for a turn to render user data").After(time.Second)
	default:
		return "", userDataFault(input, err)
	}
}

func userDataFault(input userdata.Input, err error) error {
	return fault.New(fault.UserData, "Secret %s: %v", input.Secret.Name, err)
}
