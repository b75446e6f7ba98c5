package drift

import "sigs.k8s.io/controller-runtime/pkg/manager"

// Add adds the controller to the manager.
//
// Deprecated: use NewController and AddTo.
func Add(mgr manager.Manager, options Options) (*Controller, error) {
	c := NewController(options)
	return c, c.AddTo(mgr)
}
