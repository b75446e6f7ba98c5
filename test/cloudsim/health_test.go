package cloudsim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	monitors  = "load-balancers/health-monitors"
	listeners = "load-balancers/listeners"
)

func (f fixture) addPool() cloudsim.Pool {
	return f.AddPool(f.AddLoadBalancer("ingress").UUID, "https")
}

// addMember returns the member's path.
func (f fixture) addMember(pool, address string) string {
	members := "load-balancers/pools/" + pool + "/members"
	request := object{"name": address, "address": address, "subnet": cloudsim.ExampleSubnetUUID, "protocol_port": 443}
	return members + "/" + f.want(201, "POST "+members, request).uuid()
}

func (f fixture) upCounts(pool string) (counts []int) {
	for _, change := range f.UpHistory(pool) {
		counts = append(counts, change.Up)
	}
	return counts
}

func TestMembersOfAMonitoredPoolFollowWhatServes(t *testing.T) {
	f := start(t, cloudsim.Options{})
	pool, unmonitored := f.addPool().UUID, f.addPool().UUID
	first, second := f.addMember(pool, "10.0.0.11"), f.addMember(pool, "10.0.0.12")
	f.addMember(unmonitored, "10.0.0.11")
	f.SetServing("10.0.0.11", true)
	assert.Equal(t, "no_monitor", f.get(first).at("monitor_status"))

	monitor := f.AddHealthMonitor(pool)
	assert.Equal(t, "up", f.get(first).at("monitor_status"))
	assert.Equal(t, "down", f.get(second).at("monitor_status"))
	assert.Equal(t, cloudsim.MonitorUp, f.Members(pool)[0].MonitorStatus)
	assert.Equal(t, cloudsim.NoMonitor, f.Members(unmonitored)[0].MonitorStatus)

	f.SetServing("10.0.0.12", true)
	f.SetServing("10.0.0.11", false)
	f.SetServing("10.0.0.11", true)
	f.want(204, "DELETE "+second, nil)
	f.want(204, "DELETE "+monitors+"/"+monitor.UUID, nil)
	assert.Equal(t, "no_monitor", f.get(first).at("monitor_status"))
	f.DeletePool(pool)
	assert.Equal(t, []int{0, 1, 2, 1, 2, 1, 0}, f.upCounts(pool))
	assert.Equal(t, []int{0}, f.upCounts(unmonitored))
	assert.Panics(t, func() { f.UpHistory(unknownUUID) })
}

func TestADisabledMemberNeverCountsAsUp(t *testing.T) {
	for status, guess := range map[string]bool{"down": false, "up": true} {
		f := start(t, cloudsim.Options{Guesses: cloudsim.Guesses{MonitorDisabledMembers: guess}})
		pool := f.addPool().UUID
		f.AddHealthMonitor(pool)
		f.SetServing("10.0.0.11", true)
		member := f.addMember(pool, "10.0.0.11")

		f.want(204, "PATCH "+member, object{"enabled": false})
		assert.Equal(t, status, f.get(member).at("monitor_status"))
		f.want(204, "PATCH "+member, object{"enabled": true})
		assert.Equal(t, []int{0, 1, 0, 1}, f.upCounts(pool))
	}
}

func TestAHealthResultShowsOnceItHasHeld(t *testing.T) {
	f := start(t, cloudsim.Options{MonitorDelay: 4 * time.Second})
	began := f.clock.Now()
	pool := f.addPool().UUID
	f.AddHealthMonitor(pool)
	f.SetServing("10.0.0.11", true)
	member := f.addMember(pool, "10.0.0.11")
	f.clock.Step(3 * time.Second)
	assert.Equal(t, "changing", f.get(member).at("monitor_status"))
	f.clock.Step(7 * time.Second)

	f.SetServing("10.0.0.11", false)
	f.clock.Step(3 * time.Second)
	f.SetServing("10.0.0.11", true)
	f.clock.Step(7 * time.Second)
	f.SetServing("10.0.0.11", false)
	f.clock.Step(time.Hour)
	assert.Equal(t, []cloudsim.UpCount{
		{Time: began}, {Time: began.Add(4 * time.Second), Up: 1}, {Time: began.Add(24 * time.Second)},
	}, f.UpHistory(pool), "the three bad seconds go unnoticed")
}

func TestHealthMonitorsOverHTTP(t *testing.T) {
	f := start(t, cloudsim.Options{})
	pool := f.addPool()
	f.want(400, "POST "+monitors, object{"pool": unknownUUID, "type": "tcp"})
	f.want(400, "POST "+monitors, object{"pool": pool.UUID, "type": "tcp", "http": object{}})
	created := f.want(201, "POST "+monitors, object{"pool": pool.UUID, "type": "http"})
	assert.Equal(t, pool.LoadBalancerUUID, created.at("load_balancer.uuid"))
	assert.EqualValues(t, 3, created.at("down_threshold"))
	f.want(400, "POST "+monitors, object{"pool": pool.UUID, "type": "tcp"})

	monitor := monitors + "/" + created.uuid()
	f.want(204, "PATCH "+monitor, object{"http": object{"url_path": "/healthz"}})
	f.want(400, "PATCH "+monitor, object{"http": object{"expected_codes": []string{"204"}, "method": "FETCH"}})
	f.want(400, "PATCH "+monitor, object{"type": "tcp"})
	assert.Equal(t,
		object{"expected_codes": []any{"200"}, "method": "GET", "url_path": "/healthz", "version": "1.1", "host": nil},
		f.get(monitors).at("0.http"))
	f.DeletePool(pool.UUID)
	f.want(404, "GET "+monitor, nil)
}

func TestAListenerOutlivesItsPoolButNotItsLoadBalancer(t *testing.T) {
	f := start(t, cloudsim.Options{})
	pool := f.addPool()
	request := object{"name": "https", "pool": pool.UUID, "protocol": "tcp", "protocol_port": 443}
	listener := listeners + "/" + f.want(201, "POST "+listeners, request).uuid()
	assert.Contains(t, f.want(400, "POST "+listeners, request).at("protocol_port"), "already listens")
	f.want(204, "PATCH "+listener, object{"allowed_cidrs": []string{"192.0.2.0/24"}})
	f.want(400, "PATCH "+listener, object{"allowed_cidrs": []string{"office"}})
	assert.Equal(t, []any{"192.0.2.0/24"}, f.get(listener).at("allowed_cidrs"))
	assert.Equal(t, pool.UUID, f.get(listeners).at("0.pool.uuid"))

	f.DeletePool(pool.UUID)
	assert.Nil(t, f.get(listener).at("pool"))
	f.want(204, "DELETE load-balancers/"+pool.LoadBalancerUUID, nil)
	f.want(404, "GET "+listener, nil)
}
