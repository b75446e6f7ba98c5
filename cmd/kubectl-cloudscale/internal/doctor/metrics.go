package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report"
)

// checkMetrics asks Prometheus itself: a ServiceMonitor can exist and still select nothing.
func (d *doctor) checkMetrics(ctx context.Context, flags *monitoring.Flags, endpoints []report.Source) {
	if !flags.Given() {
		own, err := flags.Discover(ctx, d.session)
		if err != nil {
			verdict := Unknown
			if errors.Is(err, monitoring.ErrNoRoute) {
				verdict = Warning
			}
			d.about("metrics", "Prometheus")(verdict, "Give --prometheus URL.", "not checked: %v", err)
			return
		}
		endpoints = append(endpoints, own)
	}
	var checks machinev1.MachineHealthCheckList
	listErr := d.session.Client.List(ctx, &checks, client.InNamespace(d.session.Namespace))
	for _, endpoint := range endpoints {
		provider := d.about("metrics", "provider")
		switch leaders, found, err := ask(ctx, endpoint, "max(mapi_cloudscale_leader)"); {
		case err != nil:
			provider(Unknown, "", "%v", err)
			continue
		case !found:
			provider(Failed, "Apply config/monitoring, and check the namespace's label openshift.io/cluster-monitoring and the NetworkPolicy.",
				"%s has no current metric of the provider, so no alert can fire", endpoint.Name)
		case leaders == 0:
			provider(Failed, "Check that each pod is a target, and that the provider does not run with -dry-run.", "%s scrapes the provider, but not its leader", endpoint.Name)
		default:
			provider(OK, "", "%s scrapes the leader", endpoint.Name)
		}
		// The controller has series only while there is a health check.
		if listErr != nil {
			d.about("metrics", "health checks")(Unknown, "", "%v", listErr)
		} else if len(checks.Items) > 0 {
			d.checkHealthCheckMetrics(ctx, endpoint)
		}
	}
}

func (d *doctor) checkHealthCheckMetrics(ctx context.Context, endpoint report.Source) {
	healthChecks := d.about("metrics", "health checks")
	switch _, found, err := ask(ctx, endpoint, "count(mapi_machinehealthcheck_nodes_covered)"); {
	case err != nil:
		healthChecks(Unknown, "", "%v", err)
	case !found:
		healthChecks(Warning, "Check the target mhc-mtrc in Prometheus.", "%s does not scrape their controller, so a short circuit would go unnoticed", endpoint.Name)
	default:
		healthChecks(OK, "", "%s scrapes their controller", endpoint.Name)
	}
}

// ask returns the one value of a query, by Prometheus's own clock.
func ask(ctx context.Context, endpoint report.Source, query string) (value float64, found bool, err error) {
	connection, err := api.NewClient(api.Config{Address: endpoint.URL, RoundTripper: endpoint.Transport})
	if err != nil {
		return 0, false, err
	}
	answer, _, err := promv1.NewAPI(connection).Query(ctx, query, time.Time{})
	if err != nil {
		return 0, false, fmt.Errorf("asking %s: %w", endpoint.Name, err)
	}
	if vector, ok := answer.(model.Vector); ok && len(vector) > 0 {
		return float64(vector[0].Value), true, nil
	}
	return 0, false, nil
}
