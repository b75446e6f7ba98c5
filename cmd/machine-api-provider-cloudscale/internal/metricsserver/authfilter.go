package metricsserver

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	clientCAConfigMap = "extension-apiserver-authentication"
	clientCAKey       = "client-ca-file"

	reviewTimeout = 5 * time.Second
	// admissionRechecks is how many recheck periods an admission is trusted for, and outageRechecks how
	// many while the API server does not answer: that is when the metrics are needed.
	admissionRechecks = 5
	outageRechecks    = 60
)

// authFilter asks the API server who a caller is and whether they may get /metrics. It does the little that
// is needed itself, as k8s.io/apiserver's filters would bring CEL and gRPC into a 64 MiB container.
type authFilter struct {
	cluster kubernetes.Interface
	clock   clock.PassiveClock
	recheck time.Duration
	// Both hold verdicts by a digest of the credentials. They are apart so that strangers evict no scraper.
	admitted, refused *lru.Cache

	mu       sync.Mutex
	clientCA *x509.CertPool
	caReadAt time.Time
}

type verdict struct {
	status int
	text   string
	at     time.Time
}

func newAuthFilter(cluster kubernetes.Interface, clock clock.PassiveClock, recheck time.Duration) *authFilter {
	return &authFilter{cluster: cluster, clock: clock, recheck: recheck, admitted: lru.New(64), refused: lru.New(64)}
}

func (f *authFilter) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if v := f.judge(r); v.status != http.StatusOK {
			http.Error(w, v.text, v.status)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (f *authFilter) judge(r *http.Request) verdict {
	token, chain := "", r.TLS.PeerCertificates
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(value)
	}
	key := [2][sha256.Size]byte{sha256.Sum256([]byte(token))}
	if len(chain) > 0 {
		key[1] = sha256.Sum256(chain[0].Raw)
	}
	if v, ok := f.recall(f.admitted, key, admissionRechecks); ok {
		return v
	}
	if v, ok := f.recall(f.refused, key, 1); ok {
		return v
	}

	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	v, err := f.review(ctx, token, chain)
	if err != nil {
		log.Log.WithName("metrics").Info("The API server could not judge a caller", "error", err)
		if v, ok := f.recall(f.admitted, key, outageRechecks); ok {
			return v
		}
		return verdict{status: http.StatusServiceUnavailable, text: "The API server could not be asked about the caller; the provider's log says why."}
	}
	v.at = f.clock.Now()
	if v.status == http.StatusOK {
		f.admitted.Add(key, v)
	} else {
		f.admitted.Remove(key)
		f.refused.Add(key, v)
	}
	return v
}

func (f *authFilter) recall(verdicts *lru.Cache, key lru.Key, rechecks int) (verdict, bool) {
	known, _ := verdicts.Get(key)
	v, ok := known.(verdict)
	return v, ok && f.clock.Since(v.at) < time.Duration(rechecks)*f.recheck
}

func (f *authFilter) review(ctx context.Context, token string, chain []*x509.Certificate) (verdict, error) {
	user, err := f.userOfCertificate(ctx, chain)
	if user == nil && token != "" {
		user, err = f.userOfToken(ctx, token)
	}
	if err != nil || user == nil {
		return verdict{status: http.StatusUnauthorized, text: "Unauthorized: send a bearer token or a client certificate that the API server accepts."}, err
	}
	extra := map[string]authorizationv1.ExtraValue{}
	for name, values := range user.Extra {
		extra[name] = authorizationv1.ExtraValue(values)
	}
	access, err := f.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
			NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: metricsPath},
		},
	}, metav1.CreateOptions{})
	if err != nil || !access.Status.Allowed {
		return verdict{status: http.StatusForbidden, text: fmt.Sprintf("Forbidden: %q may not get the non-resource URL %s.", user.Username, metricsPath)}, err
	}
	return verdict{status: http.StatusOK}, nil
}

func (f *authFilter) userOfToken(ctx context.Context, token string) (*authenticationv1.UserInfo, error) {
	review, err := f.cluster.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil || !review.Status.Authenticated {
		return nil, err
	}
	return &review.Status.User, nil
}

// userOfCertificate reads a certificate as the API server does. The handshake has proven that the caller holds its key.
func (f *authFilter) userOfCertificate(
	ctx context.Context, chain []*x509.Certificate,
) (*authenticationv1.UserInfo, error) {
	if len(chain) == 0 {
		return nil, nil
	}
	roots, err := f.roots(ctx)
	if err != nil {
		return nil, err
	}
	options := x509.VerifyOptions{
		Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: f.clock.Now(),
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	subject := chain[0].Subject
	if _, err := chain[0].Verify(options); err != nil || subject.CommonName == "" {
		return nil, nil
	}
	return &authenticationv1.UserInfo{Username: subject.CommonName, Groups: slices.Concat(subject.Organization, []string{"system:authenticated"})}, nil
}

// roots never returns nil without an error: Verify would take that for the system's roots.
func (f *authFilter) roots(ctx context.Context) (*x509.CertPool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clientCA != nil && f.clock.Since(f.caReadAt) < f.recheck {
		return f.clientCA, nil
	}
	configMap, err := f.cluster.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, clientCAConfigMap,
		metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the cluster's client CA: %w", err)
	}
	f.clientCA, f.caReadAt = x509.NewCertPool(), f.clock.Now()
	if err == nil {
		f.clientCA.AppendCertsFromPEM([]byte(configMap.Data[clientCAKey]))
	}
	return f.clientCA, nil
}
