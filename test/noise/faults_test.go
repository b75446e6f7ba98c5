package noise

import (
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	forACause   = 15 * time.Minute
	forASymptom = time.Hour
	// aftermath is long enough for every alert to end, and for a symptom that outlasts its cause to notify.
	aftermath = 4 * time.Hour
)

// story is a fault from its start to its repair. play calls faultEnds, and is given a healthy set of one Machine.
type story struct {
	name, alert string
	within      time.Duration
	play        func(w *world, app *machineSet)
}

var stories = []story{
	{"Nodes join and are never Ready, under a health check", "CloudscaleNodeNeverReady", forACause,
		badMachines(6*time.Hour, func(p *plan) { p.start = never })},
	{"Nodes join early and are never Ready", "CloudscaleNodeNeverReady", forACause,
		badMachines(2*time.Hour, func(p *plan) { p.join, p.start = 2*time.Minute, never })},
	{"Nodes are Ready for a minute, under a health check", "CloudscaleReplacementTreadmill", forASymptom,
		badMachines(6*time.Hour, func(p *plan) { p.lifetime = time.Minute })},
	{"Nodes never join, under a health check", "CloudscaleNodeNotJoining", forACause,
		badMachines(3*time.Hour, func(p *plan) { p.join = never })},
	{"Nodes never join, under the autoscaler", "CloudscaleNodeNotJoining", forACause,
		failingScaleUps(false, func(p *plan) { p.join = never })},
	{"the quota is full, under the autoscaler", "CloudscaleQuotaExceeded", forACause,
		failingScaleUps(true, func(*plan) {})},
	{"the quota is full, and Machines fail early", "CloudscaleQuotaExceeded", forACause,
		failingScaleUps(true, func(p *plan) { p.failsEarly = true })},
	{"a rollout has no spare quota", "CloudscaleQuotaExceeded", forACause,
		failingRollout(true, func(*plan) {})},
	{"a rollout's Node never joins", "CloudscaleNodeNotJoining", forACause,
		failingRollout(false, func(p *plan) { p.join = never })},
	{"a Node is dead while the autoscaler shrinks its set", "CloudscaleMachineSetDegraded", forASymptom, deadNode},
	{"a server is stopped by hand", "CloudscaleServerNotRunning", forACause, stoppedServer},
	{"a Machine without a set is refused", "CloudscaleQuotaExceeded", forACause, refusedLoneMachine},
	{"a drain takes eight hours", "CloudscaleDeletionStuck", forASymptom, endlessDrain},
	{"volumes do not detach", "CloudscaleVolumesNotDetaching", forACause, stuckVolumes},

	{"the cloud is down for 19 minutes", "CloudscaleAPIFailing", forACause, outageAtAScaleUp},
	{"the cloud is down for 90 minutes", "CloudscaleAPIFailing", forACause, busyDuring(90*time.Minute, outage)},
	{"the first cloud error ever asks for a long pause", "CloudscaleAPIFailing", forACause, firstError},
	{"writes are frozen", "CloudscaleWritesFrozen", forACause, busyDuring(90*time.Minute, freeze)},
	{"the companions are down", "CloudscaleCompanionsUnhealthy", forACause, busyDuring(2*time.Hour, stopCompanions)},
	{"the provider is down", "CloudscaleProviderDown", forACause, busyDuring(90*time.Minute, stopProviders)},
	{"the provider crash-loops", "CloudscaleProviderCrashLooping", forACause, crashLoop},
	{"two replicas lead", "CloudscaleMultipleLeaders", forACause, twoLeaders},
	{"the companions' series vanish", "CloudscaleCompanionsUnmonitored", forACause, muteCompanions},

	{"every Node is a little slow", "CloudscaleProvisioningTimeBudgetBurn", 12 * time.Hour, slowNodes},
	{"every third Machine is refused", "CloudscaleProvisioningSuccessBudgetBurn", 36 * time.Hour, sporadicRefusals},
}

func TestEachFaultIsOneNotificationOfItsCause(t *testing.T) {
	t.Parallel()
	rules := shippedAlerts(t, inACluster)
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			scrapes := newRecording(rules)
			w := newWorld(t, "", scrapes)
			app := w.addSet("app", 1)
			w.run(time.Hour)
			w.faultBegins()
			s.play(w, app)
			w.run(aftermath)

			alerts := evaluate(t, scrapes, rules)
			requireOneNotification(t, w, alerts, s.alert, s.within)
		})
	}
}

// requireOneNotification returns the labels of the alert that was notified.
func requireOneNotification(t *testing.T, w *world, alerts []alert, name string, within time.Duration) labels {
	sent := startAlertmanager(t).notifications(alerts, w.scrapes.last)
	t.Logf("fault from %s to %s; fired: %v", timeOf(w.faultAt).Sub(epoch), timeOf(w.fixAt).Sub(epoch), fired(alerts))
	require.Len(t, sent, 1, "notifications")
	require.Len(t, sent[0].alerts, 1, "alerts in the notification")
	notified, delay := sent[0].alerts[0], timeOf(sent[0].at).Sub(timeOf(w.faultAt))
	t.Logf("notified after %s", delay)
	assert.Equal(t, name, notified["alertname"])
	assert.True(t, delay > 0 && delay <= within, "notified after %s, not within %s", delay, within)

	cause := alerts[slices.IndexFunc(alerts, func(a alert) bool { return a.labels.String() == notified.String() })]
	assert.Len(t, cause.episodes(), 1, "it flaps")
	assert.True(t, slices.Contains(cause.firing, w.fixAt), "it ends before the fault")
	for _, one := range alerts {
		assert.False(t, slices.Contains(one.firing, w.scrapes.last), "%s never ends", one.labels)
	}
	return notified
}

// badMachines has the set's only Machine replaced, and the health check go on from there.
func badMachines(duration time.Duration, flaw func(*plan)) func(*world, *machineSet) {
	return func(w *world, app *machineSet) {
		app.healthCheck, app.newMachine = true, flaw
		w.newest(app).delete()
		w.run(duration)
		w.faultEnds()
		app.newMachine = func(*plan) {}
	}
}

func failingScaleUps(quotaFull bool, flaw func(*plan)) func(*world, *machineSet) {
	return func(w *world, app *machineSet) {
		w.quotaFull, app.newMachine = quotaFull, flaw
		w.autoscalerInsists(app.autoscaled(), 4*time.Hour)
		w.faultEnds()
		w.quotaFull, app.newMachine = false, func(*plan) {}
		w.autoscalerInsists(app, time.Hour)
	}
}

func failingRollout(quotaFull bool, flaw func(*plan)) func(*world, *machineSet) {
	return func(w *world, app *machineSet) {
		w.quotaFull, app.newMachine = quotaFull, flaw
		w.rollOut(app)
		w.run(2 * time.Hour)
		w.dropCandidates()
		w.run(3 * time.Hour)
		w.faultEnds()
		w.quotaFull, app.newMachine = false, func(*plan) {}
		w.rollOut(app)
	}
}

func deadNode(w *world, app *machineSet) {
	app.autoscaled().scaleBy(9)
	w.run(time.Hour)
	w.faultBegins()
	dead := w.members(app)[0]
	dead.setReady(false)
	for range 9 {
		w.run(20 * time.Minute)
		w.autoscalerRemoves(app, w.newest(app))
	}
	w.faultEnds()
	dead.delete()
}

func stoppedServer(w *world, app *machineSet) {
	m := w.newest(app)
	m.status.Status = "stopped"
	m.setCondition(machines.ServerRunning, corev1.ConditionFalse, "ServerNotRunning")
	m.setReady(false)
	w.run(2 * time.Hour)
	w.faultEnds()
	m.setCondition(machines.ServerRunning, corev1.ConditionTrue, "")
	w.run(5 * time.Minute)
	m.setReady(true)
}

func refusedLoneMachine(w *world, app *machineSet) {
	w.quotaFull = true
	w.addMachine(app, func(o *machinev1.Machine) { o.OwnerReferences = nil })
	w.run(90 * time.Minute)
	w.faultEnds()
	w.quotaFull = false
}

func endlessDrain(w *world, app *machineSet) {
	m := w.newest(app)
	m.drain = 8 * time.Hour
	m.delete()
	w.run(4 * time.Hour)
	w.restartLeader(2 * time.Minute)
	w.run(4*time.Hour - 2*time.Minute)
	w.faultEnds()
}

func stuckVolumes(w *world, app *machineSet) {
	m := w.newest(app)
	m.detach = 10 * time.Minute
	m.delete()
	w.run(11 * time.Minute)
	w.faultEnds()
}

// busyDuring has a Machine on its way when the fault begins, and asks for a create and a delete during it.
func busyDuring(duration time.Duration, fault func(*world) (fix func())) func(*world, *machineSet) {
	return func(w *world, app *machineSet) {
		app.scaleBy(1)
		w.run(2 * time.Minute)
		w.faultBegins()
		fix := fault(w)
		w.run(time.Minute)
		app.scaleBy(1)
		w.members(app)[0].delete()
		w.run(duration - time.Minute)
		w.faultEnds()
		fix()
	}
}

// outageAtAScaleUp leaves the set short for a while after the cloud is back.
func outageAtAScaleUp(w *world, app *machineSet) {
	app.newMachine = func(p *plan) { p.join = 7 * time.Minute }
	fix := outage(w)
	app.scaleBy(1)
	w.run(19 * time.Minute)
	w.faultEnds()
	fix()
}

func outage(w *world) func() { return w.cloud.Inject(cloudsim.Unavailable()) }

func freeze(w *world) func() {
	w.frozen = true
	return func() { w.frozen = false }
}

func stopCompanions(w *world) func() {
	w.companionsDown = true
	return func() { w.companionsDown = false }
}

func stopProviders(w *world) func() {
	w.providers = nil
	return w.redeploy
}

func firstError(w *world, _ *machineSet) {
	w.cloud.Inject(cloudsim.TooManyRequests(15 * time.Minute).Once())
	w.run(15 * time.Minute)
	w.faultEnds()
}

// crashLoop has a process that leads for a minute, and a kubelet whose pause doubles up to five minutes.
func crashLoop(w *world, _ *machineSet) {
	w.providers = w.providers[:1]
	p, pause := w.providers[0], step
	for range 25 {
		p.running = false
		w.run(pause)
		p.start()
		w.run(step)
		p.lead()
		w.run(time.Minute)
		pause = min(2*pause, 5*time.Minute)
	}
	w.faultEnds()
}

func twoLeaders(w *world, _ *machineSet) {
	w.providers[1].lead()
	w.run(2 * time.Hour)
	w.faultEnds()
	w.providers[1].start()
}

func muteCompanions(w *world, _ *machineSet) {
	w.companionsMute = true
	w.run(8 * time.Hour)
	w.faultEnds()
	w.companionsMute = false
}

// slowNodes and sporadicRefusals are too mild for any other alert, and have a few Machines a day.
func slowNodes(w *world, app *machineSet) {
	app.newMachine = func(p *plan) { p.join = 10*time.Minute + step }
	for range 4 {
		w.newest(app).delete()
		w.run(4 * time.Hour)
	}
	w.faultEnds()
	app.newMachine = func(*plan) {}
	goodMachines(w, app, 20)
}

func sporadicRefusals(w *world, app *machineSet) {
	app.autoscaled().newMachine = func(p *plan) { p.failsEarly = true }
	for i := range 9 {
		w.quotaFull = i%3 == 0
		w.autoscalerInsists(app, step)
		w.run(3 * time.Hour)
	}
	w.faultEnds()
	goodMachines(w, app, 30)
}

// goodMachines brings the share of bad ones back within the objective.
func goodMachines(w *world, app *machineSet, count int32) {
	app.scaleBy(count)
	w.run(15 * time.Minute)
	app.scaleBy(1 - *app.Spec.Replicas)
	w.run(4 * time.Hour)
}
