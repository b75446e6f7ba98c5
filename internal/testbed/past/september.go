package past

import "fmt"

const (
	monthHours = 30 * 24
	// outage is the hour that ends on 17 September at 16:00.
	outage = 400
	// workerPrice is invented.
	workerPrice = 0.16
)

// September is the last days of a month of so many clusters, which share a cloud outage on the 17th. Each of the
// first five has its own story.
func September(clusters, days int) *History {
	h := &History{Skipped: monthHours - 24*days, Hours: monthHours}
	stories := []func(*History){heron, ibis, wren, tern, lark}
	for i := range clusters {
		if i < len(stories) {
			stories[i](h)
		} else {
			customer(h, i)
		}
	}
	return h
}

// varied is between 4.5 and 8.5 minutes.
func varied(hour int) float64 { return 4.5 + float64(hour%5) }

// heron scales from 6 to 14 workers in office hours, rolls its routers, and its provider restarts once.
func heron(h *History) {
	c := Cluster{History: h, Name: "heron-prod", Restart: 300}
	workers := OfficeHours.Times(8).Plus(Always(6))
	remediated := At(map[int]float64{100: 1, outage: 4, 555: 1})
	c.Provider(Provider{
		Machines: workers.Plus(Always(3)), VCPUs: workers.Times(4).Plus(Always(24)),
		CloudErrors: At(map[int]float64{50: 3, 222: 40, outage: 420, outage + 1: 80, 610: 6}),
		Sets:        2, HealthChecks: 2, Autoscaled: true,
	})
	c.Set(Set{
		Name: "shop-workers", Size: workers, Autoscaled: true, Price: workerPrice,
		Recovered: remediated, MinutesToReady: varied,
	})
	c.Set(Set{
		Name: "routers", Flavor: "plus-32-8", Size: Always(3), Price: 0.5,
		Rolled: During(150, 152), MinutesToReady: varied,
	})
	c.SetEvents(At(map[int]float64{20: 1, 460: 1}), At(map[int]float64{470: 1}))
	c.HealthCheck("shop-check", workers, During(outage, outage+1), remediated)
	c.StockHealthCheck()
	c.Autoscaler(workers)
	const skipped = "cluster_autoscaler_skipped_scale_events_count"
	c.Counter(skipped, `direction="up",reason="CpuResourceLimit"`, 0, At(map[int]float64{516: 12, 540: 18}))
	c.Counter(skipped, `direction="down",reason="CpuResourceLimit"`, 0, Always(1))
	c.Alert("CloudscaleAPIFailing", "warning", During(222, 222).Plus(During(outage, outage+1)))
	c.Alert("CloudscaleDeletionStuck", "warning", During(151, 153))
}

// ibis is neglected, and its provider, which is too old to count outcomes, moves while a set keeps failing.
func ibis(h *History) {
	c := Cluster{History: h, Name: "ibis-stage", Restart: 500, Moves: true}
	c.Provider(Provider{
		Machines: Always(5), CloudErrors: At(map[int]float64{outage: 150, 680: 4}), OldDeletions: 1,
		Sets: 2, HealthChecks: 2, Autoscaled: true,
	})
	c.Set(Set{Name: "stage-workers", Size: Always(3), Autoscaled: true})
	c.Set(Set{
		Name: "gpu-batch", Flavor: "gpu2-128-16-1-200", Size: Always(1), NeverJoined: During(480, 600).While(Every(6)),
	})
	c.Gauge("mapi_cloudscale_machines", `flavor="flex-16-4"`, Always(1))
	c.HealthCheck("stage-check", Always(4), Never, At(map[int]float64{outage: 2}))
	c.HealthCheck("ceph-check", Never, Never, Never)
	c.Autoscaler(Always(4))
	// Its rules are too old to have the label service.
	c.Sparse("ALERTS", `alertname="CloudscaleAPIFailing",alertstate="firing",severity="warning"`,
		During(outage, outage))
}

// wren is scraped from the end of day 10, with a gap of 12 hours, and has no rules. Its health check is not
// scraped. It is shrunk by hand for the weekends.
func wren(h *History) {
	c := Cluster{History: h, Name: "wren-dev", Scraped: During(240, 649).Plus(During(662, monthHours))}
	builders := Weekdays.Times(6).Plus(Always(2))
	c.Provider(Provider{
		Machines: builders, CloudErrors: At(map[int]float64{outage + 1: 60}), Sets: 1, HealthChecks: 1, NoRules: true,
	})
	c.Set(Set{Name: "builders", Size: builders})
	c.refusedForQuota("builders", At(map[int]float64{481: 9, 482: 3}))
}

func (c Cluster) refusedForQuota(set string, tries Hourly) {
	c.Counter("mapi_cloudscale_scale_failures_total",
		fmt.Sprintf(`machineset=%q,direction="up",reason="quota"`, set), 0, tries)
}

// tern has had an orphaned server for ten days, and ends the month remediating Nodes that are never Ready.
func tern(h *History) {
	c := Cluster{History: h, Name: "tern-data"}
	loop := During(monthHours-11, monthHours)
	c.Provider(Provider{Machines: Always(6), CloudErrors: At(map[int]float64{outage: 90}), Sets: 1, HealthChecks: 2})
	c.Set(Set{
		Name: "ingest", Size: Always(6), Price: workerPrice, NeverReady: loop.Times(2), MinutesToReady: varied,
		Rolled: During(60, 65),
	})
	c.SetEvents(Never, Never)
	c.HealthCheck("ingest-check", Always(6), Never, loop.Times(2))
	c.StockHealthCheck()
	c.Gauge("mapi_cloudscale_wasted_cost_per_hour", `kind="orphaned_server",currency="CHF"`,
		During(monthHours-239, monthHours).Times(workerPrice))
	c.Alert("CloudscaleMachineSetDegraded", "warning", loop)
}

// lark sends only the usage series.
func lark(h *History) {
	c := Cluster{History: h, Name: "lark-edge"}
	c.Usage(Usage{
		Machines: Always(3), Sets: Always(1), HealthChecks: Always(2), Covered: Always(3),
		Remediations: During(outage, monthHours).Plus(Always(4)),
	})
}

// customer is healthy, but that every fourth runs into its quota.
func customer(h *History, i int) {
	c := Cluster{History: h, Name: fmt.Sprintf("customer-%02d", i+1)}
	workers := OfficeHours.Times(float64(1 + i%4)).Plus(Always(float64(3 + i%7)))
	c.Provider(Provider{
		Machines: workers, CloudErrors: At(map[int]float64{outage: 70}), Sets: 1, HealthChecks: 2, Autoscaled: true,
	})
	c.Set(Set{Name: "app", Size: workers, Autoscaled: true, Price: workerPrice, MinutesToReady: varied})
	c.SetEvents(Never, Never)
	c.HealthCheck("app-check", workers, Never, Never)
	c.StockHealthCheck()
	c.Autoscaler(workers)
	if i%4 == 0 {
		full := During(outage+10*i, outage+10*i+2)
		c.refusedForQuota("app", full.Times(5))
		c.Alert("CloudscaleQuotaExceeded", "warning", full)
	}
}
