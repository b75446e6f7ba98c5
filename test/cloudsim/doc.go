// Package cloudsim simulates the cloudscale.ch API v1 over HTTP on loopback.
//
// All state is derived from a clock, which a test may replace with a fake. Seeding
// and by-hand methods panic on an unknown ID or an invalid seed: that is a bug
// in the calling test. Every method is safe for concurrent use.
//
// Its rules come from the vendor's public clients and test suites. It has never been compared with the live API, and
// Guesses switches what no source confirms.
//
// # Run it
//
//	go run ./test/cloudsim/cmd/cloudsim -listen 127.0.0.1:8080 -boot-time 10s
//	curl -H 'Authorization: Bearer not-a-real-token' http://127.0.0.1:8080/v1/networks
//
// It starts with the image and the network that the manifests in test/testdata/specs name, and keeps its state in
// memory. -help lists the delays and limits. On exit it prints the races in server groups that it saw.
//
// # Use it in a test
//
//	cloud := cloudsim.Start(cloudsim.Options{BootTime: time.Second})
//	t.Cleanup(cloud.Close)
//	project := cloud.AddProject("heron")
//	project.AddToken(cloudsim.ExampleToken)
//	project.SeedExample(7) // tests that share a Kubernetes API server each need their own index
//
//	cloud.Inject(cloudsim.LostReply().On("POST /v1/servers").Once())
//	// Point the provider at cloud.URL() and wait for the Machine.
//	require.Len(t, project.Servers(), 1)
//
// Projects can be seeded (Add…), changed behind the API's back (Set…, Delete…, HideServers) and inspected (Servers,
// History). The cloud logs requests (Requests, Count, Writes). A route or UUID that does not exist panics, so a typo
// cannot pass as "no calls".
//
// # What it serves
//
//   - Servers (with start, stop, reboot), volumes, server groups, networks, subnets, load balancers, pools, members,
//     listeners, health monitors, floating IPs: Create, list with a tag filter, read, change, delete.
//   - Custom images: The same. An import never fetches its URL.
//   - Flavors, images, regions: List.
//   - Project logs: List, in pages.
//   - Snapshots, object users: Always an empty list.
//
// No guest runs and no traffic flows: a load balancer is always running. Server.Boots is 1 for a new server and
// grows with each start or reboot, so a stand-in kubelet can derive a boot ID from it. After Project.IgnoreShutdown,
// a server accepts a stop or reboot and keeps running.
//
// # The queue of creates
//
// The vendor says that its API works creates off largely one after another. The simulator takes any number at once
// unless CreateWorkers (-create-workers) is set:
//
//	cloud := cloudsim.Start(cloudsim.Options{CreateWorkers: 1, CreateLatency: 30 * time.Second})
//
// Each create occupies a worker for CreateLatency, and the others wait in order of arrival. A waiting create shows
// nowhere in the API. It is validated when its turn comes, under the options of that moment, and a refusal takes no
// time. It is finished even if its sender has timed out, so a client that sends it again gets two servers.
// Cloud.QueuedCreates tells how many wait now, and PeakQueuedCreates the most that have waited at once.
//
// # Races in a server group
//
// Parallel creates into one group race at the vendor, whose own tests keep 5 s between them. Project.GroupRaces
// lists each pair of creates into a group that arrived less than 5 s apart, or where the second arrived before the
// first was answered. Time in the queue counts as unanswered. The record is always kept; by default both creates
// succeed.
//
// # Health monitors
//
//		project.AddHealthMonitor(pool.UUID)
//		project.SetServing("10.0.0.11", true) // a router Pod is ready there
//
//	  - In a pool with no monitor: no_monitor.
//	  - Disabled: down, at once.
//	  - Within MonitorDelay of being added, enabled or first monitored: changing.
//	  - Otherwise: up if its address is serving and SetClosedPorts has not named the monitored port, else down.
//
// Only SetServing (-serving) decides whether an address serves: stopping or deleting its server does not. A
// monitor's own intervals and thresholds are stored and shown, and have no effect. Project.UpHistory(poolUUID)
// returns every change in the number of members that are enabled and up, so a test sees even a dip that is too short
// to poll.
//
// # Image imports
//
// An import is in_progress for ImportTime, and its image exists only after success. Project.SetImportError(url,
// message) (-fail-import) makes imports of that URL end as failed. An import is listed for seven days.
// Project.SeedCustomImage adds an image of any age.
//
// # Host keys
//
// A server shows SSH host keys after BootTime if it has a stock image, or if its user data holds the line that opens
// them. Project.HoldFirstBoot keeps a running server without keys and without a kubelet, as failing Ignition does.
//
// # The project log
//
// GET /v1/project-logs takes start and end, and links to next and poll_more. A page holds LogPageSize records (100
// by default), and a record is kept for 90 days.
//
//   - An accepted write to the API: api_token.
//   - AddServer, and by-hand changes to servers, volumes, groups, pools and members: user, or system or admin after
//     Project.SetActor.
//
// Other seeds are not logged. The action and message of a server's create, stop and delete are those that the
// vendor's tests expect. The rest follow their pattern and may differ from the real ones.
//
// # Faults
//
//   - Any answer, with no effect: Fault{Status, Body, Header}.
//   - A proxy's page or a broken body: HTMLPage(status), TruncatedJSON(), NullBody(), EmptyBody().
//   - 429 or 503: TooManyRequests(retryAfter), Unavailable(), Project.SetRateLimit.
//   - A cut connection, silence or a late answer: Drop, Hang, Delay.
//   - A failure that took effect, now or later: AfterEffect, EffectDelay.
//   - An error that quotes the token and the body: EchoRequest.
//   - A quota refusal, in five shapes: Project.SetQuota.
//   - A crash just before or after a request takes effect: Cloud.Hook.
//
// Go's HTTP client silently repeats a GET that is cut on a reused connection, so a single dropped GET may go
// unnoticed.
//
// # Refusals without a switch
//
// It gives 400 for shrinking a volume, starting a server that is not stopped, stopping or rebooting one that is not
// running, deleting a network or subnet in use, a second monitor for a pool, and a second listener on a port.
package cloudsim
