package scenario

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewMarker returns a random string to plant in a Secret or to use as a token.
// The test fails if it ever shows in a log, an event, a Machine or a metric.
func (s *Scenario) NewMarker() string {
	marker := "marker" + rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markers = append(s.markers, marker)
	return marker
}

// SetSecret creates a Secret, or sets these keys in an existing one.
func (s *Scenario) SetSecret(name string, data map[string]string) {
	s.T.Helper()
	err := s.Client.Create(s.Ctx, &corev1.Secret{ObjectMeta: s.Meta(name), StringData: data})
	require.NoError(s.T, client.IgnoreAlreadyExists(err))
	if err != nil {
		Update(s, name, func(secret *corev1.Secret) { secret.StringData = data })
	}
}

// SetToken replaces the token in the Secret that Machines use by default.
func (s *Scenario) SetToken(token string) {
	s.T.Helper()
	s.SetSecret(TokenSecret, map[string]string{"token": token})
}

// SetUserData replaces the Jsonnet in the Secret that Machines use by default.
// It can read a marker from std.extVar('context').data.ignitionCA.
func (s *Scenario) SetUserData(jsonnet string) {
	s.T.Helper()
	s.SetSecret(UserDataSecret, map[string]string{"userData": jsonnet})
}

// createSecrets installs the example's Secrets with markers for their confidential values.
// The example's user data both embeds and traces its marker.
func (s *Scenario) createSecrets() {
	s.T.Helper()
	s.UserDataMarker, s.BannerMarker = s.NewMarker(), s.NewMarker()
	planted := map[string]string{"token": s.Token, "ignitionCA": s.UserDataMarker, "content": s.BannerMarker}
	for _, object := range s.readSpecs("worker-machineset.yaml") {
		if object.GetKind() != "Secret" {
			continue
		}
		var secret corev1.Secret
		require.NoError(s.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret))
		for key := range secret.StringData {
			if marker, ok := planted[key]; ok {
				secret.StringData[key] = marker
			}
		}
		s.Create(&secret)
	}
}

// AssertNoSecret fails the test if a marker shows in the text, which came from the place.
func (s *Scenario) AssertNoSecret(place, text string) {
	for _, marker := range s.markers {
		if line, found := findMarker(text, marker); found {
			s.T.Errorf("a secret shows in %s:\n%.2000s", place, line)
		}
	}
}

// findMarker returns the first line that shows the marker, plain or anywhere within base64.
func findMarker(text, marker string) (line string, found bool) {
	forms := []string{marker}
	// Base64 encodes three bytes at a time, so the marker has one encoding for each alignment.
	for offset := range 3 {
		aligned := marker[offset:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(aligned[:len(aligned)/3*3])))
	}
	for _, form := range forms {
		if at := strings.Index(text, form); at >= 0 {
			line, _, _ = strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
			return line, true
		}
	}
	return "", false
}
