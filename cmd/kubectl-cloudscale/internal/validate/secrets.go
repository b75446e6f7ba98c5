package validate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

// secretFile is a Secret among the files. decoded is nil if it cannot be read.
type secretFile struct {
	document
	decoded *corev1.Secret
}

func (v *validator) addSecrets(documents []document) {
	for _, d := range documents {
		v.secrets[d.Metadata.Name] = append(v.secrets[d.Metadata.Name], &secretFile{d, decodeSecret(d)})
	}
}

// checkSecrets checks the Secrets that the spec names, as far as they are among the files.
func (s *subject) checkSecrets(machine *machinev1.Machine) (err error) {
	result := machines.Spec(machine)
	spec := result.Spec
	if spec.TokenSecret != nil {
		if source := s.secret(machine.Namespace, spec.TokenSecret.Name); source != nil {
			s.readSecret("tokenSecret", source, projects.TokenKey)
		}
	}
	if spec.UserDataSecret == nil || !result.Sound("userDataSecret") || !result.Sound("userDataSecretSelector") {
		return nil
	}
	source := s.secret(machine.Namespace, spec.UserDataSecret.Name)
	if source == nil {
		s.NotRendered++
		return nil
	}
	input := userdata.Input{
		Machine: machines.AsAtCreate(machine), Secret: s.readSecret("userDataSecret", source, userdata.Key),
	}
	if input.Secret == nil {
		return nil
	}
	if spec.UserDataSecretSelector != nil {
		input.Selected, err = s.selectSecrets(machine.Namespace, spec.UserDataSecretSelector)
	}
	s.renders = append(s.renders, func(ctx context.Context) error { return s.render(ctx, input, source.document) })
	return err
}

func (s *subject) selectSecrets(namespace string, by *metav1.LabelSelector) ([]corev1.Secret, error) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil {
		return nil, err
	}
	selected := []corev1.Secret{}
	for name := range s.secrets {
		source := s.secret(namespace, name)
		if source != nil && source.decoded != nil && selector.Matches(labels.Set(source.decoded.Labels)) {
			selected = append(selected, *source.decoded)
			s.selected, s.selectedBytes = s.selected+1, s.selectedBytes+len(source.json)
		}
	}
	if s.selected > maxSelected || s.selectedBytes > maxSelectedBytes {
		return nil, errTooManySelected
	}
	slices.SortFunc(selected, func(a, b corev1.Secret) int { return cmp.Compare(a.Name, b.Name) })
	return selected, nil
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
func (s *subject) readSecret(field string, source *secretFile, key string) *corev1.Secret {
	secret := source.decoded
	if secret == nil {
		s.report(Error, s.specField(field), source.asSecret()+" cannot be read", "values under data must be base64, and those under stringData strings")
		return nil
	}
	if _, ok := secret.Data[key]; !ok {
		s.report(Error, s.specField(field), source.asSecret()+" has no key "+key, "add it, in exactly that case")
		return nil
	}
	return secret
}

// decodeSecret returns the Secret as the API server would store it, or nil. The error is dropped: it may quote a value.
func decodeSecret(source document) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	if json.Unmarshal(source.json, secret) != nil {
		return nil
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	return secret
}

// secret returns the namespace's Secret of that name, or nil. A repository may hold one name for several clusters,
// so the file nearest to the subject's wins.
func (s *subject) secret(namespace, name string) (nearest *secretFile) {
	for _, secret := range s.secrets[name] {
		if cmp.Or(secret.Metadata.Namespace, namespace) == namespace &&
			(nearest == nil || distance(s.file, secret.file) <= distance(s.file, nearest.file)) {
			nearest = secret
		}
	}
	if nearest != nil && nearest.SOPS != nil {
		return nil
	}
	return nearest
}

// distance counts the steps through the folders from one file to another.
func distance(from, to string) int {
	a, b := strings.Split(filepath.ToSlash(from), "/"), strings.Split(filepath.ToSlash(to), "/")
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a) + len(b)
}
