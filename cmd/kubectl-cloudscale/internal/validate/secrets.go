package validate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// checkSecrets checks the Secrets that the spec names, as far as they are among the files.
func (s *subject) checkSecrets(ctx context.Context, machine *machinev1.Machine) error {
	result, visible := machines.Spec(machine), s.secretsIn(machine.Namespace)
	spec := result.Spec
	if spec.TokenSecret != nil {
		if source, found := visible[spec.TokenSecret.Name]; found {
			s.readSecret("tokenSecret", source, projects.TokenKey)
		}
	}
	if spec.UserDataSecret == nil || !result.Sound("userDataSecret") || !result.Sound("userDataSecretSelector") {
		return nil
	}
	source, found := visible[spec.UserDataSecret.Name]
	if !found {
		s.NotRendered++
		return nil
	}
	input := userdata.Input{Machine: machines.AsAtCreate(machine), Secret: s.readSecret("userDataSecret", source, userdata.Key)}
	if input.Secret == nil {
		return nil
	}
	if spec.UserDataSecretSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(spec.UserDataSecretSelector)
		if err != nil {
			return err
		}
		input.Selected = []corev1.Secret{}
		for _, name := range slices.Sorted(maps.Keys(visible)) {
			if secret, ok := decodeSecret(visible[name]); ok && selector.Matches(labels.Set(secret.Labels)) {
				input.Selected = append(input.Selected, *secret)
			}
		}
	}
	return s.render(ctx, input, source)
}

func (s *subject) render(ctx context.Context, input userdata.Input, source document) error {
	_, err := s.renderer.Render(ctx, input)
	fault, isFault := errors.AsType[*userdata.Error](err)
	if !isFault {
		s.Rendered++
		return err
	}
	severity, suggestion := Error, "correct the template under the key "+userdata.Key+"; its lines count from its own start"
	if fault.Kind == userdata.KindRuntime && input.Selected != nil && len(input.Selected) == 0 {
		severity, suggestion = Warning, "it may need the Secrets of userDataSecretSelector, of which none is among the files"
	}
	s.report(severity, s.specField("userDataSecret"), fmt.Sprintf("%s does not render: %v", source.asSecret(), fault), suggestion)
	return nil
}

func (d document) asSecret() string {
	return fmt.Sprintf("Secret %s (%s:%d)", d.Metadata.Name, d.file, d.lineOf(""))
}

// readSecret reports a Secret that is unreadable or lacks the key, and then returns nil.
func (s *subject) readSecret(field string, source document, key string) *corev1.Secret {
	secret, ok := decodeSecret(source)
	if !ok {
		s.report(Error, s.specField(field), source.asSecret()+" cannot be read", "values under data must be base64, and those under stringData strings")
		return nil
	}
	if _, ok := secret.Data[key]; !ok {
		s.report(Error, s.specField(field), source.asSecret()+" has no key "+key, "add it, in exactly that case")
		return nil
	}
	return secret
}

// decodeSecret returns the Secret as the API server would store it. The error is dropped: it may quote a value.
func decodeSecret(source document) (*corev1.Secret, bool) {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	if json.Unmarshal(source.json, secret) != nil {
		return nil, false
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	return secret, true
}

// secretsIn returns the namespace's Secrets by name. A repository may hold one name for several clusters,
// so the file nearest to the subject's wins.
func (s *subject) secretsIn(namespace string) map[string]document {
	visible := map[string]document{}
	for _, secret := range s.secrets {
		known, found := visible[secret.Metadata.Name]
		if cmp.Or(secret.Metadata.Namespace, namespace) == namespace && (!found || distance(s.file, secret.file) <= distance(s.file, known.file)) {
			visible[secret.Metadata.Name] = secret
		}
	}
	maps.DeleteFunc(visible, func(_ string, secret document) bool { return secret.SOPS != nil })
	return visible
}

// distance counts the steps through the folders from one file to another.
func distance(from, to string) int {
	a, b := strings.Split(filepath.ToSlash(from), "/"), strings.Split(filepath.ToSlash(to), "/")
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a) + len(b)
}
