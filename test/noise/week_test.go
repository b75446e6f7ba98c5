package noise

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// episodes returns when the alert fired, as time since the story began.
func (a alert) episodes() (spans []string) {
	for i, at := range a.firing {
		if i == 0 || a.firing[i-1] != at-1 {
			spans = append(spans, timeOf(at).Sub(epoch).String()+" to ")
		}
		if i+1 == len(a.firing) || a.firing[i+1] != at+1 {
			spans[len(spans)-1] += timeOf(at).Sub(epoch).String()
		}
	}
	return spans
}

func fired(alerts []alert) map[string][]string {
	all := map[string][]string{}
	for _, one := range alerts {
		if len(one.firing) > 0 {
			all[one.labels.String()] = one.episodes()
		}
	}
	return all
}

func TestAnOrdinaryWeekIsSilent(t *testing.T) {
	t.Parallel()
	rules := shippedAlerts(t, inACluster)
	scrapes := newRecording(rules)
	w := newWorld(t, "", scrapes)
	app, infra := w.addSet("app", 2).autoscaled(), w.addSet("infra", 4)
	app.healthCheck = true

	for day, happens := range []func(w *world, app, infra *machineSet){
		growthAndTypos, clusterUpgrade, rollouts, repairs, slowDeletions, cloudHiccups, requestedWork,
	} {
		w.run(6 * time.Hour)
		autoscalingMorning(w, app)
		happens(w, app, infra)
		w.run(time.Hour)
		for len(w.members(app)) > 2 {
			w.autoscalerRemoves(app, w.newest(app))
			w.run(10 * time.Minute)
		}
		w.restartLeader(w.between(step, 3*time.Minute))
		w.run(epoch.AddDate(0, 0, day+1).Sub(w.now()))
	}

	assert.Equal(t, epoch.AddDate(0, 0, 7), w.now())
	alerts := evaluate(t, scrapes, rules)
	assert.Empty(t, fired(alerts), "not even an inhibited alert fires")
	var pending []string
	for _, one := range alerts {
		pending = append(pending, one.labels["alertname"])
	}
	assert.Subset(t, pending, []string{"CloudscaleProviderDown", "CloudscaleAPIFailing", "CloudscaleQuotaExceeded"},
		"the rules saw the week")
}

func autoscalingMorning(w *world, app *machineSet) {
	for range 3 {
		app.scaleBy(1)
		w.run(5 * time.Minute)
	}
	w.run(time.Hour)
}

func growthAndTypos(w *world, app, infra *machineSet) {
	for range 20 {
		app.scaleBy(1)
		w.run(4 * time.Minute)
	}
	for _, set := range []*machineSet{app, infra} {
		w.quotaFull = set == infra
		set.scaleBy(10)
		w.run(2 * time.Minute)
		set.scaleBy(-10)
		w.quotaFull = false
		w.run(5 * time.Minute)
		set.scaleBy(1)
		w.run(time.Hour)
		set.scaleBy(-1)
	}
}

func clusterUpgrade(w *world, app, infra *machineSet) {
	infra.scaleBy(14)
	w.run(time.Hour)
	w.companionsDown = true
	w.redeploy()
	w.run(2 * time.Minute)
	w.companionsDown = false
	w.restartLeader(time.Minute)
	w.run(10 * time.Minute)
	w.restartLeader(time.Minute)
	app.healthCheck = false
	w.upgrade(infra)
	w.upgrade(app)
	app.healthCheck = true
	infra.scaleBy(-14)
}

func rollouts(w *world, app, infra *machineSet) {
	w.rollOut(app)
	w.members(infra)[1].drain = 25 * time.Minute
	w.rollOut(infra)
}

func repairs(w *world, app, infra *machineSet) {
	w.members(app)[0].setReady(false)
	w.run(3 * time.Hour)
	w.members(infra)[0].setReady(false)
	w.run(5 * time.Minute)
	w.operate(w.members(infra)[0], machines.Repair, machines.AwaitingNode, 8*time.Minute)
}

func slowDeletions(w *world, _, infra *machineSet) {
	infra.newMachine = func(p *plan) { p.detach = time.Minute }
	infra.scaleBy(8)
	w.run(time.Hour)
	for range 8 {
		infra.scaleBy(-1)
		w.run(time.Minute)
	}
	w.members(infra)[0].drain = 15 * time.Minute
	w.members(infra)[0].delete()
}

func cloudHiccups(w *world, _, _ *machineSet) {
	for range 4 {
		w.cloud.Inject(cloudsim.Fault{Status: http.StatusBadGateway}.Once())
		w.run(3 * time.Minute)
	}
	w.run(time.Hour)
	end := w.cloud.Inject(cloudsim.Unavailable())
	w.run(3 * time.Minute)
	end()
}

func requestedWork(w *world, _, infra *machineSet) {
	for _, m := range w.members(infra) {
		w.operate(m, machines.Resize, machines.ChangingFlavor, 12*time.Minute)
	}
	w.operate(w.members(infra)[0], machines.Stop, machines.Stopped, 5*time.Hour)
}
