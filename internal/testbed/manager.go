package testbed

import (
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// SteppedManager hands the controllers that are added to it to the test, and never starts them.
type SteppedManager struct {
	manager.Manager
	Events record.EventRecorder
	// Config is needed only to drain a Node.
	Config      *rest.Config
	Controllers []reconcile.Reconciler
}

// Add implements manager.Manager, as do the methods below.
func (m *SteppedManager) Add(runnable manager.Runnable) error {
	m.Controllers = append(m.Controllers, runnable.(reconcile.Reconciler))
	return nil
}

func (m *SteppedManager) GetEventRecorderFor(string) record.EventRecorder { return m.Events }
func (m *SteppedManager) GetConfig() *rest.Config                         { return m.Config }
func (*SteppedManager) GetScheme() *runtime.Scheme                        { return scheme() }
func (*SteppedManager) GetCache() cache.Cache                             { return nil }
func (*SteppedManager) GetLogger() logr.Logger                            { return logr.Discard() }

func (*SteppedManager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), RecoverPanic: new(false)}
}
