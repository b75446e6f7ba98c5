package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

const (
	// A Secret holds up to 1 MiB, and its annotations up to 256 KiB. These bound what one answer can hold.
	contentPage, metadataPage = 4, 32

	keptSelections   = 4
	selectionKeptFor = 10 * time.Minute
	selectionTimeout = time.Minute
)

var errTooLarge = errors.New("the selected Secrets are too large")

// selections reads the Secrets that selectors match. It reads for one caller at a time, never much more than
// a template may be given, and lets callers share one copy, so that memory does not grow with the workers.
type selections struct {
	live client.Reader
	turn chan struct{}
	kept *cache.LRUExpireCache
}

type selection struct {
	// versions holds the resourceVersion of each Secret by its name.
	versions map[string]string
	secrets  []corev1.Secret
	err      error
}

func newSelections(live client.Reader) *selections {
	return &selections{live: live, turn: make(chan struct{}, 1), kept: cache.NewLRUExpireCache(keptSelections)}
}

// get always asks the API server what matches: a server that booted without a Secret made a moment ago
// cannot be fixed. The result is shared: never change it.
func (s *selections) get(ctx context.Context, namespace string, selector labels.Selector) ([]corev1.Secret, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, selectionTimeout)
	defer cancel()

	matching := &client.ListOptions{Namespace: namespace, LabelSelector: selector}
	versions, err := s.readVersions(ctx, matching)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(namespace, "/", selector)
	kept, _ := s.kept.Get(key)
	if known, ok := kept.(selection); ok && maps.Equal(known.versions, versions) {
		return known.secrets, known.err
	}
	fresh := s.readContents(ctx, matching)
	if errors.Is(fresh.err, errTooLarge) {
		fresh.versions = versions
	} else if fresh.err != nil {
		return nil, fresh.err
	}
	s.kept.Add(key, fresh, selectionKeptFor)
	return fresh.secrets, fresh.err
}

func (s *selections) readVersions(ctx context.Context, matching client.ListOption) (map[string]string, error) {
	versions := map[string]string{}
	for next := ""; ; {
		page := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
		if err := s.live.List(ctx, &page, matching, client.Limit(metadataPage), client.Continue(next)); err != nil {
			return nil, err
		}
		for _, secret := range page.Items {
			versions[secret.Name] = secret.ResourceVersion
		}
		if next = page.Continue; next == "" {
			return versions, nil
		}
	}
}

func (s *selections) readContents(ctx context.Context, matching client.ListOption) selection {
	read, size := selection{versions: map[string]string{}, secrets: []corev1.Secret{}}, 0
	for next := ""; ; {
		var page corev1.SecretList
		if err := s.live.List(ctx, &page, matching, client.Limit(contentPage), client.Continue(next)); err != nil {
			return selection{err: err}
		}
		for _, secret := range page.Items {
			// Size is that in protobuf, which the JSON that the limit counts exceeds.
			if size += secret.Size(); size > userdata.MaxInput {
				return selection{err: errTooLarge}
			}
			read.versions[secret.Name], read.secrets = secret.ResourceVersion, append(read.secrets, secret)
		}
		if next = page.Continue; next == "" {
			return read
		}
	}
}
