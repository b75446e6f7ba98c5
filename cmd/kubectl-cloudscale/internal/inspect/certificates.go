package inspect

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// certificateRequests are the latest requests of one kubelet. Either may be nil.
type certificateRequests struct {
	client, serving *certificatesv1.CertificateSigningRequest
}

// readCertificateRequests returns the requests by Node name.
func readCertificateRequests(ctx context.Context, reader client.Reader) (map[string]certificateRequests, error) {
	var list certificatesv1.CertificateSigningRequestList
	if err := reader.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("listing certificate requests: %w", err)
	}
	byNode := map[string]certificateRequests{}
	for i := range list.Items {
		request := &list.Items[i]
		node := requestingNode(request)
		requests := byNode[node]
		switch request.Spec.SignerName {
		case certificatesv1.KubeAPIServerClientKubeletSignerName:
			requests.client = newer(requests.client, request)
		case certificatesv1.KubeletServingSignerName:
			requests.serving = newer(requests.serving, request)
		}
		byNode[node] = requests
	}
	return byNode, nil
}

// requestingNode reads the request itself: a new kubelet asks under the name of the bootstrap account.
func requestingNode(request *certificatesv1.CertificateSigningRequest) string {
	if block, _ := pem.Decode(request.Spec.Request); block != nil {
		if parsed, err := x509.ParseCertificateRequest(block.Bytes); err == nil {
			return strings.TrimPrefix(parsed.Subject.CommonName, "system:node:")
		}
	}
	return ""
}

func newer(a, b *certificatesv1.CertificateSigningRequest) *certificatesv1.CertificateSigningRequest {
	if a != nil && b.CreationTimestamp.Before(&a.CreationTimestamp) {
		return a
	}
	return b
}

// since drops the requests of an earlier Machine of the same name.
func (r certificateRequests) since(moment time.Time) certificateRequests {
	if r.client != nil && r.client.CreationTimestamp.Time.Before(moment) {
		r.client = nil
	}
	if r.serving != nil && r.serving.CreationTimestamp.Time.Before(moment) {
		r.serving = nil
	}
	return r
}

// unapproved says why a request has yielded no certificate. It is empty for nil and for an approved one.
func unapproved(request *certificatesv1.CertificateSigningRequest) string {
	if request == nil {
		return ""
	}
	state := "is not approved"
	for _, condition := range request.Status.Conditions {
		switch condition.Type {
		case certificatesv1.CertificateDenied:
			return "was denied"
		case certificatesv1.CertificateFailed:
			return "could not be signed"
		case certificatesv1.CertificateApproved:
			state = ""
		}
	}
	return state
}
