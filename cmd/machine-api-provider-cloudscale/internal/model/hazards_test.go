package model

import (
	"bytes"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// serialCreateTime lets two creates end within the settle window, and a third not.
const serialCreateTime = 2 * time.Minute

// serialBurst scales up on a cloud that works creates off two minutes apart, behind an impatient gateway.
func (w *world) serialBurst() {
	w.mendTheCloud()
	w.advance(tick)
	for len(w.stored) < mostMachines {
		w.addMachine("app", baseSpec())
	}
	queue := &serialQueue{clock: w.clock}
	for minutes := serialCreateTime; minutes <= 2*mostMachines*serialCreateTime; minutes += serialCreateTime {
		w.cloud.Inject(cloudsim.Fault{Route: postServer, EffectDelay: minutes, Match: queue.within(minutes)})
	}
	for range 9 {
		w.runDue()
		w.checkInvariants()
		w.advance(tick)
	}
	w.clearFaults()
}

// serialQueue gives each create its time after those before it.
type serialQueue struct {
	clock clock.PassiveClock

	mu   sync.Mutex
	ends time.Time
	// last is the latest create. The simulator shows each to every fault, one create at a time.
	last []byte
}

// within matches a create that is done within the delay.
func (q *serialQueue) within(delay time.Duration) func(cloudsim.Request) bool {
	return func(request cloudsim.Request) bool {
		q.mu.Lock()
		defer q.mu.Unlock()
		now := q.clock.Now()
		if !bytes.Equal(request.Body, q.last) {
			q.last, q.ends = request.Body, now.Add(max(q.ends.Sub(now), 0)+serialCreateTime)
		}
		return q.ends.Sub(now) <= delay
	}
}

// namesakeNode creates a Machine for a Node that runs on a server which nobody has tagged correctly.
func (w *world) namesakeNode() {
	if len(w.stored) >= mostMachines {
		return
	}
	r := w.addMachine("app", baseSpec())
	r.nameTaken = true
	w.addNode(r, nil)
	mistyped := map[string]string{machines.NameTag: r.name, machines.ClusterTag: "c-mdoel"}
	w.project.AddServer(choose(w, "server", cloudsim.ServerSeed{Name: r.name, Tags: mistyped},
		cloudsim.ServerSeed{Name: r.name + ".other.example"}))
	w.runDue()
}

// cloudForgets has the API deny every server for a moment.
func (w *world) cloudForgets() {
	w.mendTheCloud()
	w.advance(tick)
	w.runDue()
	w.cloud.Inject(cloudsim.Fault{Route: "GET /v1/servers", Body: "[]"})
	w.cloud.Inject(cloudsim.Fault{Route: "GET /v1/servers/{uuid}", Status: http.StatusNotFound})
	w.advance(time.Second)
	w.runDue()
	w.clearFaults()
	w.advance(time.Second)
	w.runDue()
}
