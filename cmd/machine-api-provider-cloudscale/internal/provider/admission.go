package provider

import (
	"crypto/tls"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/admission"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/servingcert"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/tlsprofile"
)

// AdmissionOptions are the settings of the admission webhook.
type AdmissionOptions struct {
	Address, CertDir string
}

func (o *AdmissionOptions) bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Address, "webhook-bind-address", "", "Address that serves the admission webhook. Off if empty or 0.")
	flags.StringVar(&o.CertDir, "webhook-cert-dir", "/etc/tls/webhook", "Directory with tls.crt and tls.key for the webhook. They may appear or change at any time.")
}

// addAdmission serves the webhook on the leader and on standbys, as its Service reaches both.
func (p *Parts) addAdmission(mgr manager.Manager) error {
	o := p.Options.Admission
	if o.Address == "" || o.Address == "0" {
		return nil
	}
	cluster, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	secure := tlsprofile.New(cluster.RESTClient(), p.Clock).
		Config(&tls.Config{GetCertificate: servingcert.GetCertificate(o.CertDir)})
	listener, err := net.Listen("tcp", o.Address)
	if err != nil {
		return fmt.Errorf("-webhook-bind-address: %w", err)
	}
	routes := http.NewServeMux()
	validator := &admission.Validator{Live: p.Live, Projects: p.Projects}
	routes.Handle("POST "+admission.Path, &webhook.Admission{Handler: validator})
	return mgr.Add(&manager.Server{
		Name:            "admission",
		Listener:        tls.NewListener(listener, secure),
		ShutdownTimeout: new(5 * time.Second),
		Server: &http.Server{
			Handler: routes, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log.Log.WithName("admission")), slog.LevelInfo),
		},
	})
}
