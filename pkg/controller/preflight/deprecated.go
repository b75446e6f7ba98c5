package preflight

import (
	"time"

	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

// Inspector checks all sets in rounds.
//
// Deprecated: use Controller.
type Inspector = Controller

// New returns the controller.
//
// Deprecated: use NewController.
func New(
	reader client.Reader, checker speccheck.SetChecker, events record.EventRecorder, interval time.Duration,
) *Controller {
	return NewController(Options{Reader: reader, Checker: checker, Events: events, Interval: interval})
}
