package pools

// New returns the controller.
//
// Deprecated: use NewController.
func New(options Options) *Controller { return NewController(options) }
