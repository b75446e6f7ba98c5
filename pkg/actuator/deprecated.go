package actuator

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Rests reports false.
//
// Deprecated: no reconcile is skipped any more.
func (a *Actuator) Rests(*machinev1.Machine) bool { return false }

// StatusPatch returns own.
//
// Deprecated: Update stores all that it changes.
func (a *Actuator) StatusPatch(_ client.Object, own client.Patch) client.Patch { return own }
