package actuator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// markWithoutServer has a scale-down remove a Machine that waits for a server before one that runs Pods, which
// the delete policy Oldest would pick. It follows the stored status, so a short queue costs no write, and
// mirrorMetadata removes the mark with the write that stores the providerID.
func (s *scope) markWithoutServer(ctx context.Context) {
	if ctx.Err() != nil || !s.wantsMark() {
		return
	}
	// A Machine with a Node of its name may well have a server, which the provider cannot see.
	err := s.options.Client.Get(ctx, client.ObjectKey{Name: s.machine.Name}, &corev1.Node{})
	if apierrors.IsNotFound(err) {
		err = s.writeMark(ctx)
	}
	if err != nil && !status.Overtaken(err) && !fault.Is(err, fault.ControlPlane) {
		log.FromContext(ctx).Error(err, "The Machine could not be marked to go first in a scale-down")
		s.options.Wake(s.state.key, s.durations.QuickRetry)
	}
}

func (s *scope) wantsMark() bool {
	owner := metav1.GetControllerOfNoCopy(s.machine)
	return !s.options.DryRun && owner != nil && owner.Kind == "MachineSet" && machines.Blocked(s.stored) != nil &&
		!s.hasServer && !machines.Provisioned(s.machine) && !machines.Deleting(s.machine) &&
		!machines.GoesFirst(s.machine)
}

func (s *scope) writeMark(ctx context.Context) error {
	if err := s.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	marked := s.stored.DeepCopy()
	metav1.SetMetaDataAnnotation(&marked.ObjectMeta, machines.DeleteMark, machines.MarkedWithoutServer)
	if err := s.options.Client.Patch(ctx, marked, status.Locked(s.stored)); err != nil {
		return err
	}
	*s.machine = *marked
	return s.load()
}
