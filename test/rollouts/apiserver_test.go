package rollouts

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// apiServer adds to the in-memory API server what a real one fills in, so that a seed replays. It also answers a
// read from memory until the next write, which halves the time that these tests take.
type apiServer struct {
	clock   clock.PassiveClock
	created int
	// answers holds, by kind, the answer to each read.
	answers map[string]map[string]runtime.Object
}

func kindOf(object runtime.Object) string {
	return strings.TrimSuffix(fmt.Sprintf("%T", object), "List")
}

func (a *apiServer) read(into runtime.Object, query string, ask func() error) error {
	kind := kindOf(into)
	if !strings.HasPrefix(kind, "*v1beta1.") && kind != "*v1.Node" && kind != "*v1.Pod" {
		return ask()
	}
	if answer, known := a.answers[kind][query]; known {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(answer.DeepCopyObject()).Elem())
		return nil
	}
	if err := ask(); err != nil {
		return err
	}
	if a.answers[kind] == nil {
		a.answers[kind] = map[string]runtime.Object{}
	}
	a.answers[kind][query] = into.DeepCopyObject()
	return nil
}

type server = client.WithWatch

func wrapAPIServer(inMemory server, now clock.PassiveClock) server {
	a := &apiServer{clock: now, answers: map[string]map[string]runtime.Object{}}
	// Upstream deletes a set's Machines side by side.
	var mu sync.Mutex
	wrote := func(object client.Object, err error) error {
		mu.Lock()
		defer mu.Unlock()
		delete(a.answers, kindOf(object))
		return err
	}
	return interceptor.NewClient(inMemory, interceptor.Funcs{
		Get: func(ctx context.Context, c server, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return a.read(o, key.String(), func() error { return c.Get(ctx, key, o) })
		},
		List: func(ctx context.Context, c server, list client.ObjectList, options ...client.ListOption) error {
			asked := (&client.ListOptions{}).ApplyOptions(options)
			query := fmt.Sprint(asked.Namespace, asked.LabelSelector, asked.FieldSelector)
			return a.read(list, query, func() error { return c.List(ctx, list, options...) })
		},
		Create: func(ctx context.Context, c server, o client.Object, _ ...client.CreateOption) error {
			a.created++
			o.SetName(cmp.Or(o.GetName(), fmt.Sprintf("%s%05d", o.GetGenerateName(), a.created)))
			o.SetUID(types.UID(fmt.Sprint("uid-", a.created)))
			o.SetCreationTimestamp(metav1.NewTime(a.clock.Now()))
			return wrote(o, c.Create(ctx, o))
		},
		Update: func(ctx context.Context, c server, o client.Object, _ ...client.UpdateOption) error {
			return wrote(o, c.Update(ctx, o))
		},
		Patch: func(ctx context.Context, c server, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return wrote(o, c.Patch(ctx, o, p))
		},
		Delete: func(ctx context.Context, c server, o client.Object, options ...client.DeleteOption) error {
			return wrote(o, c.Delete(ctx, o, options...))
		},
		SubResourceUpdate: func(
			ctx context.Context, c client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption,
		) error {
			return wrote(o, c.Status().Update(ctx, o))
		},
		SubResourcePatch: func(
			ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch,
			_ ...client.SubResourcePatchOption,
		) error {
			return wrote(o, c.Status().Patch(ctx, o, p))
		},
	})
}
