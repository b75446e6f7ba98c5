package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
)

const (
	specs  = "test/testdata/specs/"
	firing = `ALERTS{alertstate="firing"}`
	// plateau is how long each state lasts, to be seen in a graph.
	plateau = 6 * time.Second
)

// moments are the times at which the pictures look.
type moments struct{ start, healthy, fault, dead time.Time }

func (f *fleet) tellStory(ctx context.Context) (at moments, err error) {
	heron, stork := f.sites[0], f.sites[2]
	note := func(moment *time.Time) func() error {
		return func() error { *moment = time.Now(); return nil }
	}
	steps := []struct {
		title string
		run   func() error
	}{
		{"Each cluster gets its MachineSets, at zero", func() error { return f.applyMachineSets(ctx) }},
		{"", note(&at.start)},
		{"They scale up", func() error { return f.scaleAll(ctx) }},
		{"heron's workers grow", func() error { return heron.scaleAndWait(ctx, "worker", 9) }},
		{"and shrink", func() error { return heron.scaleAndWait(ctx, "worker", 6) }},
		{"No alert fires", func() error { return hold(ctx, f.store, "absent("+firing+")") }},
		{"", note(&at.healthy)},
		{"stork's Prometheus stops", func() error { stork.prometheus.Kill(); return nil }},
		{"heron runs out of quota", func() error { return heron.exceedQuota(ctx) }},
		{"", note(&at.fault)},
		{"heron's provider dies", func() error {
			heron.provider.Kill()
			return hold(ctx, heron.prometheus, "absent(mapi_cloudscale_usage:machines:count)")
		}},
		{"", note(&at.dead)},
	}
	for _, step := range steps {
		if step.title != "" {
			log.Print(step.title)
		}
		if err := step.run(); err != nil {
			return at, fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return at, nil
}

func (f *fleet) applyMachineSets(ctx context.Context) error {
	// Only heron declares prices and a quota.
	if err := f.sites[0].apply(ctx, "test/dashboards/cost.yaml"); err != nil {
		return err
	}
	for _, s := range f.sites {
		for _, file := range []string{"worker-machineset.yaml", "infra-machineset.yaml"} {
			if err := s.apply(ctx, specs+file, "replicas: 3", "replicas: 0", "replicas: 5", "replicas: 0"); err != nil {
				return err
			}
		}
	}
	return hold(ctx, f.store, fmt.Sprint("count(mapi_cloudscale_machineset_desired_replicas) == ", 2*len(f.sites)))
}

func (f *fleet) scaleAll(ctx context.Context) error {
	total := 0
	for i, s := range f.sites {
		for set, replicas := range map[string]int{"infra": 3, "worker": 4 - i} {
			if err := s.scale(ctx, set, replicas); err != nil {
				return err
			}
			total += replicas
		}
	}
	return hold(ctx, f.store, fmt.Sprint("sum(mapi_cloudscale_machineset_ready_replicas) == ", total))
}

func (s *site) scale(ctx context.Context, set string, replicas int) error {
	_, err := s.cluster.Kubectl(ctx, s.name, "scale", "machineset", set, fmt.Sprint("--replicas=", replicas))
	return err
}

func (s *site) scaleAndWait(ctx context.Context, set string, replicas int) error {
	if err := s.scale(ctx, set, replicas); err != nil {
		return err
	}
	ready := fmt.Sprintf("mapi_cloudscale_machineset_ready_replicas{machineset=%q} == %d", set, replicas)
	return hold(ctx, s.prometheus, ready)
}

func (s *site) exceedQuota(ctx context.Context) error {
	s.project.SetQuota(len(s.project.Servers())+2, cloudsim.QuotaDetail)
	if err := s.scale(ctx, "worker", 11); err != nil {
		return err
	}
	return hold(ctx, s.prometheus, `ALERTS{alertstate="firing", alertname="CloudscaleQuotaExceeded"}`)
}

// hold waits until the query has a result, and then for the plateau.
func hold(ctx context.Context, server *prometheus.Server, query string) error {
	err := wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		samples, err := server.Query(ctx, query)
		return len(samples) > 0, err
	})
	if err != nil {
		alerts, _ := server.Query(ctx, firing)
		return fmt.Errorf("waiting for %s, with the alerts %v: %w", query, alerts, err)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(plateau):
		return nil
	}
}
