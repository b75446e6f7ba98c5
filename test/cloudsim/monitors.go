package cloudsim

import (
	"math"
	"time"

	"github.com/google/uuid"
)

// HealthMonitor checks the members of one pool. Project.SetServing decides the results.
type HealthMonitor struct {
	UUID, PoolUUID, Type string
	Tags                 map[string]string
	CreatedAt            time.Time
}

type healthMonitor struct {
	HealthMonitor
	settings monitorSettings
}

// monitorSettings are stored and shown. Options.MonitorDelay sets the real pace.
type monitorSettings struct {
	DelayS        int        `json:"delay_s"`
	TimeoutS      int        `json:"timeout_s"`
	UpThreshold   int        `json:"up_threshold"`
	DownThreshold int        `json:"down_threshold"`
	HTTP          *httpCheck `json:"http"`
}

type httpCheck struct {
	ExpectedCodes []string `json:"expected_codes"`
	Method        string   `json:"method"`
	URLPath       string   `json:"url_path"`
	Version       string   `json:"version"`
	Host          *string  `json:"host"`
}

type wireMonitor struct {
	wireObject
	monitorSettings
	Type         string   `json:"type"`
	Pool         wireStub `json:"pool"`
	LoadBalancer wireStub `json:"load_balancer"`
}

func findMonitor(p *Project, ids []string) *healthMonitor { return p.monitors.get(ids[0]) }

func (p *Project) monitorOf(poolUUID string) *healthMonitor {
	for _, m := range p.monitors.rows {
		if m.PoolUUID == poolUUID {
			return m
		}
	}
	return nil
}

func (p *Project) wireMonitor(m *healthMonitor) wireMonitor {
	pool := p.pools.must(m.PoolUUID)
	object := wireObject{p.stub("load-balancers/health-monitors", m.UUID, ""), timestamp(m.CreatedAt), m.Tags}
	return wireMonitor{object, m.settings, m.Type, p.poolStub(pool), p.loadBalancerStub(pool.LoadBalancerUUID)}
}

func (p *Project) listMonitors(in *call) reply { return list(p, in, p.monitors.rows, p.wireMonitor) }

func readMonitorSettings(f *form, s monitorSettings) monitorSettings {
	s.DelayS = f.number("delay_s", s.DelayS, 1, math.MaxInt32)
	s.TimeoutS = f.number("timeout_s", s.TimeoutS, 1, math.MaxInt32)
	s.UpThreshold = f.number("up_threshold", s.UpThreshold, 1, math.MaxInt32)
	s.DownThreshold = f.number("down_threshold", s.DownThreshold, 1, math.MaxInt32)
	switch {
	case !f.has("http") || f.isNull("http"):
	case s.HTTP == nil:
		f.fail("http", "Only monitors of the types http and https take this field.")
	default:
		nested := parseForm(f.fields["http"])
		s.HTTP = readHTTPCheck(nested, *s.HTTP)
		f.adopt("http", nested)
	}
	return s
}

func readHTTPCheck(f *form, check httpCheck) *httpCheck {
	var codes []string
	if f.optional("expected_codes", &codes) {
		check.ExpectedCodes = codes
	}
	check.Method = f.choice("method", check.Method,
		"CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE")
	check.URLPath = f.text("url_path", check.URLPath)
	check.Version = f.choice("version", check.Version, "1.0", "1.1")
	if f.has("host") {
		var host string
		f.nullable("host", &host)
		check.Host = orNull(host)
	}
	if check.Host != nil && check.Version != "1.1" {
		f.fail("host", "A host needs HTTP version 1.1.")
	}
	return &check
}

func (p *Project) addMonitor(f *form) *healthMonitor {
	f.require("pool", "type")
	pool := reference(f, "pool", &p.pools)
	if pool != nil && p.monitorOf(pool.UUID) != nil {
		f.fail("pool", "The pool already has a health monitor.")
	}
	kind := f.choice("type", "", "ping", "tcp", "http", "https", "tls-hello")
	settings := monitorSettings{DelayS: 2, TimeoutS: 1, UpThreshold: 2, DownThreshold: 3}
	if kind == "http" || kind == "https" {
		settings.HTTP = &httpCheck{ExpectedCodes: []string{"200"}, Method: "GET", URLPath: "/", Version: "1.1"}
	}
	settings, tags := readMonitorSettings(f, settings), f.tags(nil)
	if f.failed() {
		return nil
	}
	m := &healthMonitor{HealthMonitor{uuid.NewString(), pool.UUID, kind, tags, p.cloud.now}, settings}
	p.monitors.add(m.UUID, m)
	p.checkHealth(pool.UUID)
	return m
}

func (p *Project) createMonitor(in *call) reply {
	f := parseForm(in.body)
	if m := p.addMonitor(f); m != nil {
		return p.created(in, m, p.wireMonitor(m))
	}
	return f.refusal()
}

func (p *Project) patchMonitor(m *healthMonitor, in *call) reply {
	f := parseForm(in.body)
	f.patchable("delay_s", "timeout_s", "up_threshold", "down_threshold", "http", "tags")
	settings, tags := readMonitorSettings(f, m.settings), f.tags(m.Tags)
	if f.failed() {
		return f.refusal()
	}
	m.settings, m.Tags = settings, tags
	return noContent()
}

func (p *Project) deleteMonitor(m *healthMonitor, _ *call) reply {
	p.monitors.remove(m.UUID)
	p.checkHealth(m.PoolUUID)
	return noContent()
}
