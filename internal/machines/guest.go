package machines

import (
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// GuestState is what is known of a guest's first boot. Its text is a metric label value.
type GuestState string

// The states of a guest.
const (
	Booted GuestState = "booted"
	// NotBooted is a guest without host keys, where a like Machine has printed its own.
	NotBooted GuestState = "not_booted"
	// BootUnknown is a guest without host keys that may never print any.
	BootUnknown GuestState = "unknown"
)

// GuestStateOf returns what the Machine's condition says.
func GuestStateOf(machine *machinev1.Machine) GuestState {
	switch condition := conditions.Get(machine, GuestBooted); {
	case condition == nil || condition.Status == corev1.ConditionUnknown:
		return BootUnknown
	case condition.Status == corev1.ConditionTrue:
		return Booted
	}
	return NotBooted
}

// MentionsHostKeys reports whether rendered user data holds the header under which a guest prints its host keys.
func MentionsHostKeys(userData string) bool { return strings.Contains(userData, "BEGIN SSH HOST KEY") }

// LikeWithHostKeys names a Machine of the cluster whose host keys are reason to expect those of this one, or none.
// It has the same image and user data Secret. That Secret may have been edited in between, which is how Ignition
// usually breaks, so only an edit that may have dropped the printing sets two Machines apart.
//
// named returns a Machine or nil. Every new Machine asks, and a list for each would multiply a burst's memory.
func LikeWithHostKeys(
	machine *machinev1.Machine, server *cloud.Server, servers cloud.Snapshot, named func(string) *machinev1.Machine,
) string {
	mentions, secret := Status(machine).UserDataMentionsHostKeys, userDataSecret(machine)
	if mentions == nil {
		return ""
	}
	for _, theirs := range servers.Where(func(s *cloud.Server) bool {
		return s.ShowsHostKeys() && s.Image == server.Image && s.Tags[ClusterTag] == ClusterID(machine)
	}) {
		other := named(theirs.Tags[NameTag])
		if other == nil || ServerUUID(other) != theirs.UUID || userDataSecret(other) != secret {
			continue
		}
		// If neither's user data mentions them, the printing comes from elsewhere, such as the image.
		if *mentions || ptr.Equal(mentions, Status(other).UserDataMentionsHostKeys) {
			return other.Name
		}
	}
	return ""
}

func userDataSecret(machine *machinev1.Machine) string {
	return ptr.Deref(Spec(machine).Spec.UserDataSecret, corev1.LocalObjectReference{}).Name
}
