package provider

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
)

func (p *Parts) addPools(manager.Manager) error { return nil }

func (p *Parts) deleteSteps() []actuator.DeleteStep { return nil }
