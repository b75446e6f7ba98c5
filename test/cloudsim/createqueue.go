package cloudsim

import (
	"slices"
	"time"

	"k8s.io/utils/clock"
)

// createQueue holds the server creates that wait for one of Options.CreateWorkers.
type createQueue struct {
	waiting []*queuedCreate
	working int
}

type queuedCreate struct {
	project *Project
	in      *call
	// answerDelay is nil if no sender waits for the answer.
	answerDelay func(reply) time.Duration

	// turn is closed once answer and delay are set.
	turn   chan struct{}
	answer reply
	delay  clock.Timer
}

// QueuedCreates is how many server creates wait for their turn. Those being worked on do not count.
func (c *Cloud) QueuedCreates() int {
	defer c.lock()()
	return c.queuedCreates
}

// PeakQueuedCreates is the highest QueuedCreates since the last ResetRequests.
func (c *Cloud) PeakQueuedCreates() int {
	defer c.lock()()
	return c.peakQueuedCreates
}

// queueCreate creates the server now if a worker is free, and otherwise joins the queue.
func (p *Project) queueCreate(in *call) reply {
	c := p.cloud
	queue := &c.createQueue
	if p.guesses().CreateQueuePerProject {
		queue = &p.createQueue
	}
	if len(queue.waiting) == 0 && c.hasFreeWorker(queue) {
		return c.startCreate(queue, p, in)
	}
	queued := &queuedCreate{project: p, in: in, turn: make(chan struct{})}
	queue.waiting = append(queue.waiting, queued)
	c.queuedCreates++
	c.peakQueuedCreates = max(c.peakQueuedCreates, c.queuedCreates)
	return reply{queued: queued}
}

func (c *Cloud) hasFreeWorker(queue *createQueue) bool {
	return c.options.CreateWorkers <= 0 || queue.working < c.options.CreateWorkers
}

// startCreate keeps a worker busy until the answer is due. A refusal takes no time.
func (c *Cloud) startCreate(queue *createQueue, p *Project, in *call) reply {
	answer := p.createServer(in)
	if answer.delay <= 0 || c.options.CreateWorkers <= 0 {
		return answer
	}
	queue.working++
	c.after(answer.delay, func() {
		queue.working--
		c.advance(queue)
	})
	// The next sender must get its turn even if no request makes the cloud catch up.
	finished := c.timerUntil(c.now.Add(answer.delay))
	go func() {
		if c.await(finished, nil) {
			c.lock()()
		}
	}()
	return answer
}

// advance gives the free workers to the creates that have waited longest.
func (c *Cloud) advance(queue *createQueue) {
	for len(queue.waiting) > 0 && c.hasFreeWorker(queue) {
		next := queue.waiting[0]
		queue.waiting = queue.waiting[1:]
		c.queuedCreates--
		next.answer = c.startCreate(queue, next.project, next.in)
		if next.answerDelay != nil {
			next.delay = c.timerUntil(c.now.Add(next.answerDelay(next.answer)))
		}
		close(next.turn)
	}
}

// awaitTurn reports whether the create was worked on.
func (c *Cloud) awaitTurn(queued *queuedCreate, callerLeft <-chan struct{}) bool {
	for {
		select {
		case <-queued.turn:
			return true
		case <-c.closed:
			return false
		case <-callerLeft:
			if c.dropAbandoned(queued) {
				return false
			}
			callerLeft = nil
		}
	}
}

func (c *Cloud) dropAbandoned(queued *queuedCreate) bool {
	defer c.lock()()
	if !c.options.Guesses.DropAbandonedCreates {
		return false
	}
	for _, queue := range []*createQueue{&c.createQueue, &queued.project.createQueue} {
		if i := slices.Index(queue.waiting, queued); i >= 0 {
			queue.waiting = slices.Delete(queue.waiting, i, i+1)
			c.queuedCreates--
			return true
		}
	}
	return false
}
