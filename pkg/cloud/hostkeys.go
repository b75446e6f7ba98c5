package cloud

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Listed records that a list of strings has an entry, and keeps none of them.
type Listed bool

// UnmarshalJSON takes any other shape for an empty list, so that a mere hint never makes a server unreadable.
func (l *Listed) UnmarshalJSON(data []byte) error {
	var entries []string
	_ = json.Unmarshal(data, &entries)
	*l = Listed(slices.ContainsFunc(entries, func(entry string) bool { return strings.TrimSpace(entry) != "" }))
	return nil
}

// ShowsHostKeys reports whether the cloud has seen the guest print its SSH host keys on the console. That proves a
// boot. The opposite proves nothing, as a guest need not print them.
func (s *Server) ShowsHostKeys() bool { return bool(s.SSHHostKeys || s.SSHFingerprints) }

func sameButForHostKeys(a, b Server) bool {
	a.SSHHostKeys, a.SSHFingerprints = b.SSHHostKeys, b.SSHFingerprints
	return reflect.DeepEqual(a, b)
}
