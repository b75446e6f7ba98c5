package userdata

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
)

// Key is the key of the template in the user data Secret.
const Key = "userData"

// MaxInput bounds the context, template included, as JSON.
const MaxInput = 2 << 20

// Input is all that a template can see. Rendering does not change it.
type Input struct {
	// Machine becomes context.machine.
	Machine *machinev1beta1.Machine
	// Secret holds the template under [Key], and becomes context.data.
	// Nil means no user data.
	Secret *corev1.Secret
	// Selected becomes context.secrets: null if nil, and [] if empty.
	Selected []corev1.Secret
}

// templateContext is the external variable "context".
type templateContext struct {
	Machine machinev1beta1.Machine `json:"machine"`
	Data    map[string]string      `json:"data"`
	Secrets []corev1.Secret        `json:"secrets"`
}

// newContext gives objects the form that they have in the API, whether they
// come from a typed client, which drops their kind, or from a file.
func newContext(in Input) templateContext {
	c := templateContext{Data: map[string]string{}, Secrets: slices.Clone(in.Selected)}
	if in.Machine != nil {
		c.Machine = *in.Machine
	}
	c.Machine.TypeMeta = metav1.TypeMeta{APIVersion: machinev1beta1.GroupVersion.String(), Kind: "Machine"}
	for key, value := range storedData(in.Secret) {
		c.Data[key] = string(value)
	}
	for i := range c.Secrets {
		secret := &c.Secrets[i]
		secret.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
		secret.Data, secret.StringData = storedData(secret), nil
	}
	// A cache lists in random order, which must not look like new input.
	slices.SortFunc(c.Secrets, func(a, b corev1.Secret) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

// storedData merges stringData into data, as the API server does.
func storedData(secret *corev1.Secret) map[string][]byte {
	if len(secret.StringData) == 0 {
		return secret.Data
	}
	data := make(map[string][]byte, len(secret.Data)+len(secret.StringData))
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	return data
}

// template returns the source, without the byte order mark of some editors.
func (c templateContext) template() (string, bool) {
	source, ok := c.Data[Key]
	return bom.Trim(source), ok
}

// valueSize is a lower bound of the encoded size that costs no memory.
func (c templateContext) valueSize() int {
	size := 0
	for _, value := range c.Data {
		size += len(value)
	}
	for _, secret := range c.Secrets {
		for _, value := range secret.Data {
			size += len(value)
		}
	}
	return size
}

func (c templateContext) encode() (string, error) {
	code, err := json.Marshal(c)
	if err != nil {
		return "", fmt.Errorf("encoding the user data context: %w", err)
	}
	if len(code) > MaxInput {
		return "", &Error{Kind: KindInputLimit}
	}
	return string(code), nil
}

type digest [sha256.Size]byte

// fingerprint identifies an input, leaving out what changes on every reconcile.
type fingerprint struct {
	// siblings is shared by the Machines of one MachineSet with the same Secrets.
	siblings digest
	machine  digest
}

func (c templateContext) fingerprint() (fingerprint, error) {
	own := c.Machine.ObjectMeta
	own.ResourceVersion, own.ManagedFields = "", nil

	c.Machine.ObjectMeta = metav1.ObjectMeta{Namespace: own.Namespace, GenerateName: own.GenerateName, Labels: own.Labels}
	c.Machine.Status = machinev1beta1.MachineStatus{}
	c.Secrets = slices.Clone(c.Secrets)
	for i := range c.Secrets {
		c.Secrets[i].ResourceVersion, c.Secrets[i].ManagedFields = "", nil
	}

	var f fingerprint
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	if err := encoder.Encode(c); err != nil {
		return f, fmt.Errorf("encoding the user data context: %w", err)
	}
	f.siblings = digest(hash.Sum(nil))
	if err := encoder.Encode(own); err != nil {
		return f, fmt.Errorf("encoding the user data context: %w", err)
	}
	f.machine = digest(hash.Sum(nil))
	return f, nil
}
