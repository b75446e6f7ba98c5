package provider

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *Parts) addRollouts(manager.Manager) error { return nil }
