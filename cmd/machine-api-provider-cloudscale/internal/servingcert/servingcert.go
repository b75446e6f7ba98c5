// Package servingcert serves the TLS certificate in a directory, which may be
// empty at first and may be renewed at any time.
package servingcert

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// GetCertificate returns a tls.Config.GetCertificate that serves dir/tls.crt
// with dir/tls.key. Handshakes fail until both exist. While a renewal has
// replaced only one of them, the last good pair is served.
func GetCertificate(dir string) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return (&loader{dir: dir}).get
}

// loader reads the files at every handshake. Handshakes are rare, and unlike
// a watch this cannot miss the way the kubelet swaps a volume's symlinks.
type loader struct {
	dir string

	mu              sync.Mutex
	certPEM, keyPEM []byte
	current         *tls.Certificate
}

func (l *loader) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.reload(); err != nil && l.current == nil {
		return nil, fmt.Errorf("no serving certificate in %s yet: %w", l.dir, err)
	}
	return l.current, nil
}

func (l *loader) reload() error {
	certPEM, err := os.ReadFile(filepath.Join(l.dir, "tls.crt"))
	if err != nil {
		return err
	}
	keyPEM, err := os.ReadFile(filepath.Join(l.dir, "tls.key"))
	if err != nil {
		return err
	}
	if l.current != nil && bytes.Equal(certPEM, l.certPEM) && bytes.Equal(keyPEM, l.keyPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return err
	}
	l.certPEM, l.keyPEM, l.current = certPEM, keyPEM, &pair
	return nil
}
