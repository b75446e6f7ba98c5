package userdata

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	marker       = "hunter2-marker"
	prelude      = "local c = std.extVar('context');\n"
	nameTemplate = prelude + "{name: c.machine.metadata.name}"
	// endless spins without growing its stack or its heap.
	endless = "local spin(n) = if n == 0 then 0 else spin(n - 1) + spin(n - 1); spin(60)"

	deadline = 2 * time.Minute
	poll     = 5 * time.Millisecond
)

// newRenderer returns one whose answers do not depend on this machine's speed.
func newRenderer(t testing.TB) *Renderer {
	r := NewRenderer()
	r.cpuLimit, r.queue.patience = time.Hour, time.Hour
	t.Cleanup(r.Close)
	return r
}

func input(machine, template string) Input {
	return Input{
		Machine: &machinev1beta1.Machine{ObjectMeta: metav1.ObjectMeta{
			Name: machine, UID: types.UID("uid-" + machine), Labels: map[string]string{"set": "worker"},
		}},
		Secret: &corev1.Secret{Data: map[string][]byte{Key: []byte(template), "password": []byte(marker)}},
	}
}

func mustRender(t testing.TB, r *Renderer, in Input) string {
	t.Helper()
	output, err := r.Render(t.Context(), in)
	require.NoError(t, err)
	return output
}

func mustFail(t *testing.T, r *Renderer, in Input) Error {
	t.Helper()
	output, err := r.Render(t.Context(), in)
	var failure *Error
	require.ErrorAs(t, err, &failure)
	assert.Empty(t, output)
	assert.NotEmpty(t, descriptions[failure.Kind])
	assert.NotContains(t, fmt.Sprintf("%v %#v", err, failure), marker)
	return *failure
}

// remembered reports whether r answers without evaluating, and closes it to find out.
func remembered(t *testing.T, r *Renderer, in Input) bool {
	t.Helper()
	r.Close()
	_, err := r.Render(t.Context(), in)
	require.Error(t, err)
	return !errors.Is(err, errClosed)
}

func TestOutput(t *testing.T) {
	r := newRenderer(t)
	for template, want := range map[string]string{
		"{\r\n  \"b\": [1, 2.5],\r\n  \"a\": \"<ü> &\"\r\n}\r\n": `{"a":"<ü> &","b":[1,2.5]}`,
		"\ufeff{}":                      `{}`,
		"":                              ``,
		"'text'":                        `"text"`,
		"function(a=1) [a]":             `[1]`,
		nameTemplate:                    `{"name":"m"}`,
		prelude + "std.objectFields(c)": `["data","machine","secrets"]`,
		prelude + "[c.machine.apiVersion, c.machine.kind]":    `["machine.openshift.io/v1beta1","Machine"]`,
		prelude + "std.objectFields(c.machine)":               `["apiVersion","kind","metadata","spec","status"]`,
		prelude + "std.objectFields(c.data)":                  `["password","userData"]`,
		prelude + "c.data.password":                           `"` + marker + `"`,
		prelude + "std.trace(c.data.password, 1)":             `1`,
		"std.parseJson(std.manifestJson({a: 1})).a":           `1`,
		"std.base64Decode(std.base64(std.get({}, 'a', 'b')))": `"b"`,
	} {
		assert.Equal(t, want, mustRender(t, r, input("m", template)), template)
	}
	assert.Empty(t, mustRender(t, r, Input{}))
}

func TestSelectedSecrets(t *testing.T) {
	r := newRenderer(t)
	in := input("m", prelude+"c.secrets")
	assert.Equal(t, "null", mustRender(t, r, in))
	in.Selected = []corev1.Secret{}
	assert.Equal(t, "[]", mustRender(t, r, in))

	in.Selected = []corev1.Secret{
		{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Data: map[string][]byte{"k": {0xff, 0}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "a"}, StringData: map[string]string{"k": "hi"}},
	}
	assert.JSONEq(t, `[
		{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"data":{"k":"aGk="}},
		{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"},"data":{"k":"/wA="}}]`, mustRender(t, r, in))
	assert.Equal(t, "b", in.Selected[0].Name, "the input must not change")
	assert.Empty(t, in.Selected[0].Kind+in.Machine.Kind, "the input must not change")
}

func TestValuesStayText(t *testing.T) {
	in := input("m", prelude+"c.data.password")
	in.Secret.Data["password"] = []byte(`" + error 'x' + "\ |||`)
	assert.Equal(t, `"\" + error 'x' + \"\\ |||"`, mustRender(t, newRenderer(t), in))
}

func TestErrorsGiveKindAndPositionOnly(t *testing.T) {
	r := newRenderer(t)
	for template, want := range map[string]Error{
		prelude + "{a: error c.data.password}":           {KindRuntime, 2, 5},
		prelude + "{}[c.data.password]":                  {KindRuntime, 2, 1},
		prelude + "[std.parseInt(c.data.password)]":      {KindRuntime, 2, 2},
		prelude + "[std.assertEqual(c.data.password,1)]": {KindRuntime, 2, 2},
		"{a: 1 '" + marker + "'}":                        {KindSyntax, 1, 7},
		"\n  unknown":                                    {KindSyntax, 2, 3},
		"#cloud-config\nusers:\n  - name: " + marker:     {KindCloudConfig, 2, 6},
	} {
		assert.Equal(t, want, mustFail(t, r, input("m", template)), template)
	}
	assert.Equal(t, KindSyntax, mustFail(t, r, input("m", " \n")).Kind)
	assert.Equal(t, KindMissingKey, mustFail(t, r, Input{Secret: &corev1.Secret{}}).Kind)
	assert.EqualError(t, &Error{KindRuntime, 2, 5}, "Jsonnet runtime error at line 2, column 5")
}

func TestImportsFail(t *testing.T) {
	r := newRenderer(t)
	file := filepath.Join(t.TempDir(), "readable.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	for _, keyword := range []string{"import", "importstr", "importbin"} {
		assert.Equal(t, Error{KindImport, 1, 2}, mustFail(t, r, input("m", fmt.Sprintf("[%s %q]", keyword, file))))
	}
}

func TestLimitsHarmOnlyTheirOwnTemplate(t *testing.T) {
	const double = "local double(s, n) = if n == 0 then s else double(s + s, n - 1) tailstrict;\n"
	r := newRenderer(t)
	for name, test := range map[string]struct {
		template string
		want     []Kind
	}{
		"endless recursion": {"local f(n) = 1 + f(n + 1); f(0)", []Kind{KindDepthLimit}},
		"endless object":    {"local o = {a: o}; o", []Kind{KindDepthLimit}},
		// The stack comes out of the heap's allowance, so either can run out first.
		"endless tail calls": {"local f(n) = f(n + 1) tailstrict; f(0)", []Kind{KindDepthLimit, KindMemoryLimit}},
		"deep source":        {strings.Repeat("[", 20_000), []Kind{KindDepthLimit, KindMemoryLimit}},
		"growing memory":     {double + "std.md5(double('x', 30))", []Kind{KindMemoryLimit}},
		"huge allocation":    {"std.length(std.range(1, 50000000))", []Kind{KindMemoryLimit}},
		"huge output":        {double + "local s = double('x', 14); [s for _ in std.range(1, 65)]", []Kind{KindOutputLimit}},
		"huge template":      {strings.Repeat(" ", MaxInput) + "1", []Kind{KindInputLimit}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, test.want, mustFail(t, r, input("m", test.template)).Kind)
			assert.Equal(t, `{"name":"next"}`, mustRender(t, r, input("next", nameTemplate)))
		})
	}
}

func TestInputLimitCountsEncodedSecrets(t *testing.T) {
	r := newRenderer(t)
	in := input("m", prelude+"std.length(c.secrets)")
	for i := range 14 {
		in.Selected = append(in.Selected, corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Data: map[string][]byte{"k": make([]byte, 100<<10)},
		})
	}
	assert.Equal(t, "14", mustRender(t, r, in))
	in.Selected = append(in.Selected, in.Selected[:2]...)
	assert.Equal(t, KindInputLimit, mustFail(t, r, in).Kind)
}

func TestEndlessLoopHitsTheCPULimit(t *testing.T) {
	r := newRenderer(t)
	r.cpuLimit = 50 * time.Millisecond
	assert.Equal(t, Error{Kind: KindCPULimit}, mustFail(t, r, input("m", endless)))
	r.cpuLimit = time.Hour
	assert.Equal(t, `{"name":"m"}`, mustRender(t, r, input("m", nameTemplate)))
}

func TestFailureIsRememberedUntilItsInputChanges(t *testing.T) {
	r := newRenderer(t)
	failing := func(change func(*Input)) Input {
		in := input("m", "error 'no'")
		in.Selected = []corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}}
		change(&in)
		return in
	}
	mustFail(t, r, failing(func(*Input) {}))

	assert.True(t, remembered(t, r, failing(func(in *Input) {
		in.Machine.ResourceVersion, in.Secret.ResourceVersion, in.Selected[0].ResourceVersion = "2", "3", "4"
		in.Machine.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "someone"}}
		in.Machine.Status.Phase = ptr.To("Provisioning")
		in.Selected[0], in.Selected[1] = in.Selected[1], in.Selected[0]
	})))
	for name, change := range map[string]func(*Input){
		"template":   func(in *Input) { in.Secret.Data[Key] = []byte("1") },
		"data":       func(in *Input) { in.Secret.Data["password"] = nil },
		"selected":   func(in *Input) { in.Selected[0].Data = map[string][]byte{"k": nil} },
		"name":       func(in *Input) { in.Machine.Name = "other" },
		"label":      func(in *Input) { in.Machine.Labels["set"] = "infra" },
		"annotation": func(in *Input) { in.Machine.Annotations = map[string]string{"a": "b"} },
		"spec":       func(in *Input) { in.Machine.Spec.Taints = []corev1.Taint{{Key: "a"}} },
	} {
		assert.False(t, remembered(t, r, failing(change)), name)
	}
}

func TestAMachineSetPaysForALimitOnlyTwice(t *testing.T) {
	r := newRenderer(t)
	r.cpuLimit = 50 * time.Millisecond
	var burst sync.WaitGroup
	for i := range 100 {
		burst.Go(func() {
			_, err := r.Render(t.Context(), input(fmt.Sprint("m", i), endless))
			assert.Equal(t, &Error{Kind: KindCPULimit}, err)
		})
	}
	burst.Wait()
	assert.Equal(t, 2, r.failures.byMachine.Len(), "evaluations")

	otherSet := input("infra-0", endless)
	otherSet.Machine.Labels["set"] = "infra"
	assert.True(t, remembered(t, r, input("m100", endless)))
	assert.False(t, remembered(t, r, otherSet))
}

func TestOneMachinesLimitSparesItsSiblings(t *testing.T) {
	r := newRenderer(t)
	template := prelude + "local f() = 1 + f(); if std.startsWith(c.machine.metadata.name, 'bad') then f() else 1"
	for i := range 3 {
		assert.Equal(t, KindDepthLimit, mustFail(t, r, input(fmt.Sprint("bad", i), template)).Kind)
		assert.Equal(t, "1", mustRender(t, r, input(fmt.Sprint("good", i), template)))
	}
}

func TestRememberedFailuresAreBounded(t *testing.T) {
	f := newFailures()
	for i := range 2 * maxRememberedFailures {
		id := digest{byte(i), byte(i >> 8)}
		f.record(fingerprint{siblings: id, machine: id}, Error{Kind: KindCPULimit})
	}
	assert.Equal(t, maxRememberedFailures, f.byMachine.Len())
	assert.Equal(t, maxRememberedFailures, f.bySiblings.Len())
}

func TestABurstGetsEachMachineItsOwnOutput(t *testing.T) {
	r := newRenderer(t)
	var burst sync.WaitGroup
	for i := range 100 {
		burst.Go(func() {
			name := fmt.Sprint("m", i)
			output, err := r.Render(t.Context(), input(name, nameTemplate+strings.Repeat(" ", i%3)))
			assert.NoError(t, err)
			assert.Equal(t, `{"name":"`+name+`"}`, output)
		})
	}
	burst.Wait()
	assert.Empty(t, r.queue.lanes)
}

// startEndless returns once an endless render has its turn.
func startEndless(ctx context.Context, t *testing.T, r *Renderer) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := r.Render(ctx, input("slow", endless))
		result <- err
	}()
	require.Eventually(t, func() bool { return len(r.queue.turn) == 1 }, deadline, poll)
	return result
}

func TestASlowTemplateHoldsNoOtherCaller(t *testing.T) {
	r := newRenderer(t)
	r.queue.patience = time.Millisecond
	slow := startEndless(t.Context(), t, r)
	for _, template := range []string{nameTemplate, endless} {
		_, err := r.Render(t.Context(), input("m", template))
		assert.ErrorIs(t, err, ErrBusy)
	}
	r.Close()
	assert.ErrorIs(t, <-slow, errClosed)
}

func TestCallersCanGiveUp(t *testing.T) {
	r := newRenderer(t)
	ctx, cancel := context.WithCancel(t.Context())
	slow := startEndless(ctx, t, r)
	cancel()
	assert.ErrorIs(t, <-slow, context.Canceled)

	ctx, cancel = context.WithTimeout(t.Context(), poll)
	defer cancel()
	_, err := r.Render(ctx, input("m", nameTemplate))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTheQueueServesAgainAfterASlowTurn(t *testing.T) {
	q := newQueue(time.Millisecond)
	done, err := q.wait(t.Context(), "slow")
	require.NoError(t, err)
	_, err = q.wait(t.Context(), "other")
	require.ErrorIs(t, err, ErrBusy)
	done()

	q.patience = time.Hour
	for range 50 {
		done, err = q.wait(t.Context(), "other")
		require.NoError(t, err)
		done()
	}
	assert.Empty(t, q.lanes)
}

func TestABurstDelaysAnotherTemplateByOneRender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(time.Hour)
		done, err := q.wait(t.Context(), "burst")
		require.NoError(t, err)
		served := make(chan string)
		for _, template := range []string{"burst", "burst", "burst", "other"} {
			go func() {
				if done, err := q.wait(t.Context(), template); assert.NoError(t, err) {
					served <- template
					done()
				}
			}()
			synctest.Wait()
		}
		done()
		assert.Equal(t, []string{"other", "burst", "burst", "burst"}, []string{<-served, <-served, <-served, <-served})
	})
}

func BenchmarkRender(b *testing.B) {
	r := newRenderer(b)
	in := input("m", prelude+`{ignition: {version: '3.2.0'}, storage: {files: [
		{path: '/etc/' + name, contents: {source: 'data:;base64,' + std.base64(c.machine.metadata.name + c.data.ca)}}
		for name in ['a', 'b', 'c']]}}`)
	in.Secret.Data["ca"] = []byte(strings.Repeat("x", 2000))
	mustRender(b, r, in)
	for b.Loop() {
		mustRender(b, r, in)
	}
}
