package gather

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
)

const (
	redacted = "REDACTED"
	// shortestSecret keeps values such as "true" from blanking half of the bundle.
	shortestSecret = 8
)

// secretSizes is all that a bundle tells of a Secret.
type secretSizes struct {
	Name  string         `json:"name"`
	Bytes map[string]int `json:"bytes"`
}

func readSecrets(ctx context.Context, session *live.Session) ([]secretSizes, *strings.Replacer, error) {
	var list corev1.SecretList
	if err := session.Client.List(ctx, &list, client.InNamespace(session.Namespace)); err != nil {
		return nil, nil, fmt.Errorf("the Secrets' values are needed to keep them out of the bundle: %w", err)
	}
	sizes, values := []secretSizes{}, []string{os.Getenv(projects.TokenVariable)}
	for _, secret := range list.Items {
		described := secretSizes{Name: secret.Name, Bytes: map[string]int{}}
		for key, value := range secret.Data {
			described.Bytes[key] = len(value)
			// A ServiceAccount's token Secret also holds the namespace's name.
			if string(value) != session.Namespace {
				values = append(values, string(value))
			}
		}
		sizes = append(sizes, described)
	}
	return sizes, newRedactor(values), nil
}

// newRedactor blanks each value as it is, in base64, and as JSON and Go quote it.
func newRedactor(values []string) *strings.Replacer {
	var spellings []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if len(trimmed) < shortestSecret {
			continue
		}
		inJSON, _ := json.Marshal(trimmed) //nolint:errchkjson // A string always encodes.
		inGo := strconv.Quote(trimmed)
		spellings = append(spellings, trimmed, string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1],
			base64.StdEncoding.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(trimmed)))
	}
	// The first match wins, so a value that begins with another must come before it.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, redacted)
	}
	return strings.NewReplacer(pairs...)
}
