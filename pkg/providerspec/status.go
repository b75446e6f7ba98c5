package providerspec

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// statusAPIVersion is what APPUiO's provider writes; keeping it lets that provider take over again.
const statusAPIVersion = "machine.appuio.io/v1beta1"

// Status is a Machine's status.providerStatus. It is stored data: fields may be added, never changed.
type Status struct {
	APIVersion string `json:"apiVersion,omitempty"`
	// InstanceID is the UUID of the Machine's server.
	InstanceID string `json:"instanceId,omitempty"`
	// Status is the cloud's word for the server's state, such as running or stopped.
	Status string `json:"status,omitempty"`

	// Attempt is a create that may have reached the cloud and whose result is not known.
	Attempt *Attempt `json:"attempt,omitempty"`
	// LapsedAttempts counts creates whose result stayed unknown and that left no server.
	LapsedAttempts int `json:"lapsedAttempts,omitempty"`

	// SeenWith is the fingerprint of the API token that last saw the server.
	SeenWith string `json:"seenWith,omitempty"`
	// CreatedWith is the fingerprint of the API token that made the server, if this provider did.
	CreatedWith string `json:"createdWith,omitempty"`
	// TokenSecret names the Secret last used, which stands in when an edit breaks tokenSecret.
	TokenSecret string `json:"tokenSecret,omitempty"`
	// Network is the UUID of a private network of the server. A token that sees it is of the same project.
	Network string `json:"network,omitempty"`

	// UserDataDigest stands for the Secrets from which the server's user data was rendered.
	UserDataDigest string `json:"userDataDigest,omitempty"`
	// UserDataMentionsHostKeys says whether that user data seems to print the SSH host keys. Nil is unknown.
	UserDataMentionsHostKeys *bool `json:"userDataMentionsHostKeys,omitempty"`

	// AppliedTags and AppliedVolumeTags are the tag keys taken from the spec. No other key is ever removed.
	AppliedTags       []string `json:"appliedTags,omitempty"`
	AppliedVolumeTags []string `json:"appliedVolumeTags,omitempty"`

	// ControlPlane says why the Machine counts as control plane. It is never cleared.
	ControlPlane string `json:"controlPlane,omitempty"`

	Timeline Timeline `json:"timeline,omitzero"`
}

// Attempt records one create before it is sent. While it is open, no other is sent.
type Attempt struct {
	StartedAt metav1.MicroTime `json:"startedAt"`
	// SentWith is the fingerprint of the API token. It is empty for an inherited attempt.
	SentWith string `json:"sentWith,omitempty"`
	// Group is the UUID of the anti-affinity group in which the create holds a place.
	Group string `json:"group,omitempty"`
	// Inherited marks a Machine that another provider left while it may have been creating a server.
	Inherited bool `json:"inherited,omitempty"`
}

// Timeline holds when each step was observed. The steps up to NodeReady are set only for a server
// that this provider made.
type Timeline struct {
	CreateRequested *metav1.MicroTime `json:"createRequested,omitempty"`
	ServerCreated   *metav1.MicroTime `json:"serverCreated,omitempty"`
	ServerRunning   *metav1.MicroTime `json:"serverRunning,omitempty"`
	// GuestBooted is when the guest's SSH host keys were first seen. It stays unset if the Node was seen first.
	GuestBooted *metav1.MicroTime `json:"guestBooted,omitempty"`
	NodeJoined  *metav1.MicroTime `json:"nodeJoined,omitempty"`
	// NodeReady is when the Node was first Ready, and AwaitsNodeReady is set from NodeJoined until then. A Machine
	// with neither has joined under a release that did not look.
	NodeReady       *metav1.MicroTime `json:"nodeReady,omitempty"`
	AwaitsNodeReady bool              `json:"awaitsNodeReady,omitempty"`
	DeleteRequested *metav1.MicroTime `json:"deleteRequested,omitempty"`
	// Released is when nothing of the Machine was left in the cloud.
	Released *metav1.MicroTime `json:"released,omitempty"`
}

// ParseStatus decodes a providerStatus. An absent one is the zero Status.
func ParseStatus(raw *runtime.RawExtension) (Status, error) {
	var status Status
	if raw == nil || len(raw.Raw) == 0 {
		return status, nil
	}
	if err := json.Unmarshal(raw.Raw, &status); err != nil {
		return status, fmt.Errorf("reading status.providerStatus: %w", err)
	}
	return status, nil
}

// Encode returns the status as it is stored.
func (s Status) Encode() (*runtime.RawExtension, error) {
	s.APIVersion = statusAPIVersion
	raw, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encoding status.providerStatus: %w", err)
	}
	return &runtime.RawExtension{Raw: raw}, nil
}
