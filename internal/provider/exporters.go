package provider

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *Parts) addExporters(manager.Manager) error { return nil }
