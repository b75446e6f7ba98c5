package secrets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Digest stands for the content of the Secrets from which user data is rendered.
type Digest [sha256.Size]byte

// DigestOf leaves metadata out, which changes without consequence.
func DigestOf(input userdata.Input) Digest {
	all := slices.SortedFunc(slices.Values(input.Selected), func(a, b corev1.Secret) int {
		return cmp.Compare(a.Name, b.Name)
	})
	if input.Secret != nil {
		all = append(all, corev1.Secret{Data: input.Secret.Data})
	}
	hash := sha256.New()
	for _, secret := range all {
		fmt.Fprintf(hash, "%q %d", secret.Name, len(secret.Data))
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			fmt.Fprintf(hash, "%q%x", key, sha256.Sum256(secret.Data[key]))
		}
	}
	return Digest(hash.Sum(nil))
}

// For returns the form that may be stored on the object. It differs for each, so that none can be looked up.
func (d Digest) For(object types.UID) string {
	salted := sha256.Sum256(append(d[:], object...))
	return hex.EncodeToString(salted[:8])
}
