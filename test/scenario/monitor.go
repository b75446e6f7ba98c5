package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
)

// Monitor is a real Prometheus that watches one scenario. On a slow machine, shortened durations can let
// any alert about slowness fire: wait for what must happen, and do not assert that nothing else does.
type Monitor struct {
	*prometheus.Server
	s *Scenario
}

// Monitor starts a Prometheus that scrapes the scenario's providers and evaluates these alerts.
func (s *Scenario) Monitor(alerts ...string) *Monitor {
	s.T.Helper()
	return s.MonitorWith(prometheus.Options{Alerts: alerts})
}

// MonitorWith is Monitor with further options. It fills in the namespace and the providers.
func (s *Scenario) MonitorWith(options prometheus.Options) *Monitor {
	s.T.Helper()
	require.True(s.T, s.settings.monitored, "Monitor needs scenario.WithMonitoring()")
	options.Namespace = s.Namespace
	for _, provider := range s.providers {
		options.Providers = append(options.Providers, provider.MetricsAddress)
	}
	ctx, cancel := s.deadline()
	defer cancel()
	server, err := prometheus.Start(ctx, s.Cluster, options)
	require.NoError(s.T, err)
	s.T.Cleanup(func() {
		if server.Kill(); s.T.Failed() {
			s.T.Logf("--- end of the log of Prometheus\n%s", cluster.Tail(server.Logs(), 10))
		}
	})
	return &Monitor{Server: server, s: s}
}

// WaitFiring waits until the alert fires with at least these labels, and returns it.
func (m *Monitor) WaitFiring(name string, labels cluster.Labels) (firing prometheus.Alert) {
	m.s.T.Helper()
	m.s.Eventually(fmt.Sprint(name, " to fire with ", labels), func() error {
		alerts, err := m.Alerts(m.s.Ctx, name, labels)
		if i := slices.IndexFunc(alerts, prometheus.Alert.Firing); i >= 0 {
			firing = alerts[i]
			return nil
		} else if err != nil {
			return err
		}
		alerts, _ = m.Alerts(m.s.Ctx, name, nil)
		return fmt.Errorf("its alerts are %v", alerts)
	})
	for _, text := range firing.Annotations {
		require.NotRegexp(m.s.T, `<error|<no value>|\{\{`, text)
	}
	return firing
}

// WaitResolved waits until an alert that has fired is neither pending nor firing, while a provider is being scraped.
func (m *Monitor) WaitResolved(name string) {
	m.s.T.Helper()
	m.s.Eventually(name+" to have fired", func() error {
		return m.hasData(fmt.Sprintf(`max_over_time(ALERTS{alertname=%q, alertstate="firing"}[1h])`, name))
	})
	m.s.Eventually(name+" to resolve", func() error {
		alerts, err := m.Alerts(m.s.Ctx, name, nil)
		if err != nil || len(alerts) > 0 {
			return errors.Join(err, fmt.Errorf("its alerts are %v", alerts))
		}
		return m.hasData("mapi_cloudscale_leader == 1")
	})
}

// WaitValue waits until the query has samples, and they add up to want.
func (m *Monitor) WaitValue(query string, want float64) {
	m.s.T.Helper()
	m.s.Eventually(fmt.Sprint(query, " to be ", want), func() error {
		samples, err := m.Query(m.s.Ctx, query)
		sum := 0.0
		for _, sample := range samples {
			sum += sample.Value
		}
		if len(samples) == 0 || sum != want {
			return errors.Join(err, fmt.Errorf("it gives %v", samples))
		}
		return nil
	})
}

// WaitData waits until the query gives a number.
func (m *Monitor) WaitData(query string) {
	m.s.T.Helper()
	m.s.Eventually("data", func() error { return m.hasData(query) })
}

// WaitPanels waits until each query of the dashboard's rows of these areas has given a number.
func (m *Monitor) WaitPanels(areas ...string) {
	m.s.T.Helper()
	require.NotEmpty(m.s.T, areas)
	rows, err := monitoring.Rows()
	require.NoError(m.s.T, err)
	for _, area := range areas {
		i := slices.IndexFunc(rows, func(row monitoring.Row) bool { return row.Area == area })
		require.GreaterOrEqual(m.s.T, i, 0, "config/monitoring/dashboard has no row %q", area)
		for _, panel := range rows[i].Panels {
			for _, query := range panel.Queries {
				m.WaitData(query.Expr)
			}
		}
	}
}

func (m *Monitor) hasData(query string) error {
	samples, err := m.Query(m.s.Ctx, query)
	if err == nil && !slices.ContainsFunc(samples, func(sample cluster.Sample) bool { return !math.IsNaN(sample.Value) }) {
		return fmt.Errorf("%s gives %v", query, samples)
	}
	return err
}
