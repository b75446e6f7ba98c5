package syncplan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// Kind is a sort of entry that flows from a template. Its text is stored data.
type Kind string

// The kinds. The last four are named after their fields in the providerSpec.
const (
	Label            Kind = "labels"
	Annotation       Kind = "annotations"
	NodeLabel        Kind = "nodeLabels"
	NodeAnnotation   Kind = "nodeAnnotations"
	Taint            Kind = "taints"
	PreDrainHook     Kind = "preDrain"
	PreTerminateHook Kind = "preTerminate"
	Tag              Kind = "tags"
	RootVolumeTag    Kind = "rootVolumeTags"
	Pool             Kind = "loadBalancerPools"
	TokenSecret      Kind = "tokenSecret"
)

var (
	nouns = map[Kind]string{
		Label: "label", Annotation: "annotation", NodeLabel: "Node label", NodeAnnotation: "Node annotation",
		Taint: "taint", PreDrainHook: "pre-drain hook", PreTerminateHook: "pre-terminate hook",
		Tag: "tag", RootVolumeTag: "root volume tag", Pool: "pool", TokenSecret: "tokenSecret",
	}
	nodeKinds = []Kind{NodeLabel, NodeAnnotation, Taint}
	specKinds = []Kind{Tag, RootVolumeTag, Pool, TokenSecret}
)

// Slot is where a Machine holds one value. The key of a taint is KEY:EFFECT, and that of a pool UUID:PORT.
type Slot struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key,omitempty"`
}

func (s Slot) String() string {
	if s.Kind == TokenSecret {
		return nouns[s.Kind]
	}
	return fmt.Sprintf("%s %.120q", nouns[s.Kind], s.Key)
}

// PoolUUID returns the pool of a slot of that kind.
func (s Slot) PoolUUID() string {
	uuid, _, _ := strings.Cut(s.Key, ":")
	return uuid
}

// entries holds all that can flow, so that every kind is compared in one way.
type entries map[Slot]string

func (e entries) slots() []Slot {
	return slices.SortedFunc(maps.Keys(e), func(a, b Slot) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
}

// add keeps the first of two values, as a Node keeps the first of two such taints.
func (e entries) add(at Slot, value string) {
	if _, repeated := e[at]; !repeated && !reserved(at) {
		e[at] = value
	}
}

func (e entries) addAll(kind Kind, values map[string]string) {
	for key, value := range values {
		e.add(Slot{kind, key}, value)
	}
}

func (e entries) holds(at Slot, value string) bool {
	held, ok := e[at]
	return ok && held == value
}

func nodeEntries(labels, annotations map[string]string, taints []corev1.Taint) entries {
	e := entries{}
	e.addAll(NodeLabel, labels)
	e.addAll(NodeAnnotation, annotations)
	for _, taint := range taints {
		e.add(taintSlot(taint), taint.Value)
	}
	return e
}

func entriesOf(machine *machinev1.Machine) entries {
	e, spec := nodeEntries(machine.Spec.Labels, machine.Spec.Annotations, machine.Spec.Taints), machines.Spec(machine)
	e.addAll(Label, machine.Labels)
	e.addAll(Annotation, machine.Annotations)
	for _, hook := range machine.Spec.LifecycleHooks.PreDrain {
		e.add(Slot{PreDrainHook, hook.Name}, hook.Owner)
	}
	for _, hook := range machine.Spec.LifecycleHooks.PreTerminate {
		e.add(Slot{PreTerminateHook, hook.Name}, hook.Owner)
	}
	e.addAll(Tag, spec.Spec.Tags)
	e.addAll(RootVolumeTag, spec.Spec.RootVolumeTags)
	for _, pool := range spec.Spec.LoadBalancerPools {
		e.add(poolSlot(pool), strconv.Itoa(cmp.Or(pool.MonitorPort, pool.Port)))
	}
	// A Machine goes on using its last Secret when its spec names none.
	if source, err := projects.SourceOf(machine); err == nil && source.Secret != "" {
		e.add(Slot{Kind: TokenSecret}, source.Secret)
	}
	return e
}

func taintSlot(taint corev1.Taint) Slot { return Slot{Taint, taint.Key + ":" + string(taint.Effect)} }

func taintAt(at Slot, value string) corev1.Taint {
	colon := strings.LastIndexByte(at.Key, ':')
	return corev1.Taint{Key: at.Key[:colon], Value: value, Effect: corev1.TaintEffect(at.Key[colon+1:])}
}

func poolSlot(pool providerspec.LoadBalancerPool) Slot {
	return Slot{Pool, fmt.Sprintf("%s:%d", machines.CanonicalPool(pool).UUID, pool.Port)}
}

// ownSettings are the provider's annotations that are made for a template. Its others hold state, or give an order
// to one Machine.
var ownSettings = []string{"do-not-disrupt", "rolling-replacement-keep", "volume-detach-timeout"}

// perMachineAnnotations tell of one Machine, or ask for its removal or repair.
var perMachineAnnotations = []string{
	machines.DeleteMark, "machine.openshift.io/cluster-api-delete-machine", machines.HandOverAnnotation,
	machinecontroller.MachineInstanceStateAnnotationName, "machine.openshift.io/machine",
	corev1.LastAppliedConfigAnnotation,
}

// reserved reports whether the slot is never set or removed, whatever the template says.
func reserved(at Slot) bool {
	name, own := strings.CutPrefix(at.Key, machines.AnnotationPrefix)
	switch at.Kind {
	case Label:
		_, fromServer := machines.ServerLabels("", "")[at.Key]
		return own || fromServer
	case Annotation, NodeAnnotation:
		return own && !slices.Contains(ownSettings, name) || slices.Contains(perMachineAnnotations, at.Key)
	case Tag:
		return at.Key == machines.NameTag || at.Key == machines.ClusterTag || at.Key == machines.UIDTag
	default:
		return own
	}
}
