// Package informer passes the changes in a manager's cache to code that is no reconciler.
package informer

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch calls changed for each new version of an object, with nil as the old one at first, and gone at its end.
func Watch[T client.Object](
	ctx context.Context, informers cache.Informers, kind T, changed func(old, latest T), gone func(T),
) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	update := func(oldObject, object any) {
		old, existed := oldObject.(T)
		switch latest, ok := object.(T); {
		case !ok:
		case existed && old.GetUID() != latest.GetUID():
			// After a gap in the watch, a namesake arrives as an update.
			gone(old)
			changed(*new(T), latest)
		case !existed || old.GetResourceVersion() != latest.GetResourceVersion():
			changed(old, latest)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { update(nil, object) },
		UpdateFunc: update,
		DeleteFunc: func(object any) {
			if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = last.Obj
			}
			if last, ok := object.(T); ok {
				gone(last)
			}
		},
	})
	return err
}
