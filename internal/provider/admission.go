package provider

import (
	"flag"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func (p *Parts) addAdmission(manager.Manager) error { return nil }

// AdmissionOptions are the settings of the admission webhook.
type AdmissionOptions struct{}

func (o *AdmissionOptions) bind(*flag.FlagSet) {}
