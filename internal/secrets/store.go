// Package secrets reads the Secrets that Machines name, and keeps the content of no other.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

const (
	keptSecrets = 64
	keptFor     = time.Hour
)

// Store serves Secrets by name. A watch on their metadata tells it when its copy is out of date.
type Store struct {
	metadata, live client.Reader
	contents       *cache.LRUExpireCache
	selections     *selections
}

// NewStore returns a store. metadata may be a cache; live must ask the API server.
func NewStore(metadata, live client.Reader) *Store {
	return &Store{
		metadata: metadata, live: live, contents: cache.NewLRUExpireCache(keptSecrets), selections: newSelections(live),
	}
}

// Metadata returns an empty object of the kind that the store asks its cache for.
func Metadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// Get returns a Secret that has the key. It is shared: never change it.
func (s *Store) Get(ctx context.Context, name client.ObjectKey, key string) (*corev1.Secret, error) {
	// A Secret that the cache lacks may be a moment old, so only the API server can call it missing.
	metadata := Metadata()
	if err := s.metadata.Get(ctx, name, metadata); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name.Name, err)
	}
	secret, err := s.content(ctx, name, metadata.ResourceVersion)
	if apierrors.IsNotFound(err) {
		return nil, fault.New(fault.SecretMissing, "Secret %s, which must hold the key %s, does not exist", name.Name, key)
	} else if err != nil {
		return nil, err
	}
	if _, ok := secret.Data[key]; !ok {
		return nil, fault.New(fault.SecretMissing, "Secret %s has no key %s", name.Name, key)
	}
	return secret, nil
}

func (s *Store) content(ctx context.Context, name client.ObjectKey, version string) (*corev1.Secret, error) {
	if kept, ok := s.contents.Get(name); ok {
		if secret, ok := kept.(*corev1.Secret); ok && secret.ResourceVersion == version {
			return secret, nil
		}
		s.contents.Remove(name)
	}
	secret := &corev1.Secret{}
	if err := s.live.Get(ctx, name, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name.Name, err)
	}
	s.contents.Add(name, secret, keptFor)
	return secret, nil
}

// UserDataInput gathers what the Machine's template may read. Its Secret is nil if the spec names none.
// A candidate shows as the member that it will be, since templates pick Secrets by its labels.
func (s *Store) UserDataInput(ctx context.Context, machine *machinev1.Machine, spec providerspec.Spec) (userdata.Input, error) {
	input := userdata.Input{Machine: machines.AsMember(machine)}
	if spec.UserDataSecret == nil {
		return input, nil
	}
	var err error
	input.Secret, err = s.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: spec.UserDataSecret.Name}, userdata.Key)
	if err != nil || spec.UserDataSecretSelector == nil || bom.Trim(string(input.Secret.Data[userdata.Key])) == "" {
		return input, err
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.UserDataSecretSelector)
	if err != nil {
		return input, fault.New(fault.InvalidSpec, "userDataSecretSelector: %v", err)
	}
	switch input.Selected, err = s.selections.get(ctx, machine.Namespace, selector); {
	case errors.Is(err, errTooLarge):
		return input, userDataFault(input, &userdata.Error{Kind: userdata.KindInputLimit})
	case err != nil:
		return input, fmt.Errorf("listing the Secrets of userDataSecretSelector: %w", err)
	default:
		return input, nil
	}
}
