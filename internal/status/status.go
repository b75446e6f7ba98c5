// Package status writes the status of Machines and MachineSets. Conditions are a list that a patch replaces
// whole, so every write is made on the condition that the object is still as it was read.
package status

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Save writes the status of changed, and replaces changed with the API server's answer.
func Save(ctx context.Context, writer client.StatusClient, read, changed client.Object) error {
	return writer.Status().Patch(ctx, changed, Locked(read))
}

// Locked is a patch that fails if the object is no longer as it was read.
func Locked(read client.Object) client.Patch {
	return client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})
}

// Overtaken reports whether a write failed only because the object has changed or gone since it was read.
func Overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// UnlessOvertaken drops such an error, for a controller that the other change wakes anyway.
func UnlessOvertaken(err error) error {
	if Overtaken(err) {
		return nil
	}
	return err
}

// MachineError classifies a failed write to a Machine: one that is gone is a conflict like any other.
func MachineError(doing string, err error) error {
	if apierrors.IsNotFound(err) {
		return fault.New(fault.Conflict, "%s: the Machine is gone", doing)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
