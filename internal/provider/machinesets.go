package provider

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *Parts) addMachineSetCare(manager.Manager) error { return nil }
