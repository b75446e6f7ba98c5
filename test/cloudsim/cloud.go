package cloudsim

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// Cloud is a running simulator.
type Cloud struct {
	url       string
	server    *http.Server
	closed    chan struct{}
	closeOnce sync.Once
	serving   sync.WaitGroup

	mu      sync.Mutex
	options Options
	now     time.Time // when the holder of mu acts
	tokens  map[string]grant
	public  *publicNetwork
	delayed []delayedEffect // earliest first
	faults  []*activeFault
	hooks   []*hook

	requests             []*Request
	creates, peakCreates int

	createQueue                      createQueue
	queuedCreates, peakQueuedCreates int // over all queues
}

type grant struct {
	project  *Project
	readOnly bool
	identity wireAPIToken
}

type delayedEffect struct {
	at    time.Time
	apply func()
}

// Start serves an empty cloud on a free loopback port.
func Start(options Options) *Cloud {
	cloud, err := Listen("127.0.0.1:0", options)
	if err != nil {
		panic(fmt.Sprintf("cloudsim: %v", err))
	}
	return cloud
}

// Listen is Start on a chosen loopback address, such as "127.0.0.1:8080".
func Listen(address string, options Options) (*Cloud, error) {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback IP address with a port, such as 127.0.0.1:8080", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Cloud{
		url:    "http://" + listener.Addr().String(),
		closed: make(chan struct{}),
		tokens: map[string]grant{},
		public: newPublicNetwork(netip.MustParsePrefix("198.18.0.0/16"), netip.MustParsePrefix("2001:db8:ffff::/64")),
	}
	c.options.Clock = clock.RealClock{}
	c.Configure(func(o *Options) { *o = options })
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: time.Minute}
	c.serving.Go(func() { _ = c.server.Serve(listener) }) // ends with Close
	return c, nil
}

// URL is the base address, without "/v1" or a trailing slash.
func (c *Cloud) URL() string { return c.url }

// Close stops serving, frees the port and cuts every open request. Inspection keeps working.
func (c *Cloud) Close() {
	c.closeOnce.Do(func() {
		_ = c.server.Close()
		close(c.closed)
		c.serving.Wait() // The server closes only a listener that Serve has already taken.
	})
}

// Configure changes the options. The function must not call the simulator.
func (c *Cloud) Configure(change func(*Options)) {
	defer c.lock()()
	change(&c.options)
	if c.options.Clock == nil {
		c.options.Clock = clock.RealClock{}
	}
}

// RevokeToken makes every later request with the token fail with 401.
func (c *Cloud) RevokeToken(token string) {
	defer c.lock()()
	delete(c.tokens, token)
}

// lock takes the mutex, catches up with the clock and returns the unlock.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	now := c.options.Clock.Now()
	for len(c.delayed) > 0 && !c.delayed[0].at.After(now) {
		effect := c.delayed[0]
		c.delayed = c.delayed[1:]
		c.now = effect.at
		effect.apply()
	}
	c.now = now
	return c.mu.Unlock
}

// after runs apply, under the lock, as of the moment the delay ends.
func (c *Cloud) after(delay time.Duration, apply func()) {
	if delay <= 0 {
		apply()
		return
	}
	at := c.now.Add(delay)
	i := len(c.delayed)
	for i > 0 && c.delayed[i-1].at.After(at) {
		i--
	}
	c.delayed = slices.Insert(c.delayed, i, delayedEffect{at, apply})
}

// timer must be made under the lock: a test that has seen a request may then
// step a fake clock without racing the timer's start. It is nil for no delay.
func (c *Cloud) timer(delay time.Duration) clock.Timer {
	if delay <= 0 {
		return nil
	}
	return c.options.Clock.NewTimer(delay)
}

// timerUntil is timer for delayed effects, whose now lags behind the clock.
func (c *Cloud) timerUntil(at time.Time) clock.Timer {
	timer := c.timer(at.Sub(c.options.Clock.Now()))
	if timer != nil && !c.options.Clock.Now().Before(at) { // a fake clock was stepped just now
		timer.Stop()
		return nil
	}
	return timer
}

// await reports whether the timer fired before the caller left or the cloud closed.
func (c *Cloud) await(timer clock.Timer, callerLeft <-chan struct{}) bool {
	if timer == nil {
		return true
	}
	defer timer.Stop()
	select {
	case <-timer.C():
		return true
	case <-callerLeft:
	case <-c.closed:
	}
	return false
}
