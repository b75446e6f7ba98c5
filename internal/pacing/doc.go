// Package pacing decides when each server create is sent. The cloud may work creates off one at a time, and
// creates into one server group race. A Machine that must wait holds no worker: it is woken when its turn comes.
//
// # The limit on creates in flight
//
//   - A burst starts, after a minute without creates: Is 2.
//   - Creates overlap and none is slower for it: Grows, up to -max-concurrent-creates, and only by what a serial
//     cloud could still finish within half of -create-timeout.
//   - A create takes over 1.5 times as long as the quickest: Falls to twice the measured parallelism.
//   - HTTP 429 or 503: Halves for a minute, once for all the creates that were in flight together.
//   - A create times out: Halves, and has to grow back by successes.
//
// A create without an answer keeps its slot until its attempt closes, across restarts too. A server group has one
// create in flight, and their starts are -server-group-gap apart, because the vendor says that they race. Groups do
// not wait for each other. A 429 on creates does not hold up deletions.
//
// After five seconds in the queue, a Machine's CloudReconciled condition says how many are ahead of it. The gauges
// are mapi_cloudscale_create_limit, _creates_in_flight and _creates_queued.
//
// The usual adaptive limits, Vegas and gradient, need hundreds of samples, and a burst may have twenty. That is why
// no library does this.
package pacing
