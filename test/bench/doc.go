// Command bench measures the real provider on a real API server and the simulator, beside a plain
// baseline provider and the physical floor, all in one run. It exits 1 if a target is missed.
//
// # Method
//
// The benchmark runs the static binary on the local cluster, with Jsonnet user data, and with the Go memory limit of
// a 128 MiB container. It takes about 25 minutes, with tracing off.
//
//   - Floor: The create time for each round, plus one boot: 20 × 30 s + 1 s on the serial cloud, and 10 × 2 s + 1 s
//     at 10 creates at once.
//
//   - Baseline: Our own plain provider on the same upstream controllers: one worker for Machines and one for drains,
//     no cache, a tag lookup in every call, and a root volume read in every update. It is not APPUiO's binary.
//
//   - The baseline's 100 drains: Four times what it took for 25, as it drains one Node after the other.
//
//   - Time: From the change of replicas until the last Machine is Running, or gone. The first 100-Machine burst is
//     the median of three.
//
//   - Drains: Each Node has one Pod. A stuck drain is one whose disruption budget allows no eviction.
//
//   - The serial cloud: It runs beside the other parts, which can only slow it. The baseline's three parts run
//     beside each other.
//
//   - 1,000 Machines: Ten sets, with Nodes of about 15 KB of JSON each. The 100 that they are compared with have
//     such Nodes too.
//
//   - At rest: 70 s with every interval cut to a tenth, so that it covers the ten-minute catalogues. One foreign
//     server changes each second. A load balancer pool adds one call a minute.
//
//   - Memory: The provider's peak resident size, with about 50 MiB of program text, plus the peak anonymous memory
//     of its Jsonnet renderer. No container enforced the limit.
//
//   - At a limit of 100m: The measured CPU time times ten. No container enforced that either.
//
// To run one part, with profiles, which cost memory too:
//
//	make bench BENCHFLAGS='-only thousand -profiles /tmp'
//
// The chart goes to bin/bench/performance.svg. Call counts do not depend on the clock, so a test asserts them too.
//
// # What bounds a burst
//
// Above the floor are the catalogues before the first create, the rounds in which the provider finds the cloud's
// pace, and upstream's nodelink controller, which links the last round's Nodes one at a time. A Machine that queues
// for over five seconds costs further writes, which say where it stands. With 1,000 Machines the API server uses up
// the two cores.
//
// # The companions' container
//
// Its limit is 64 MiB. Over 200 upgrades beside 50 MiB of other ConfigMaps, it had 17 MiB of anonymous memory and 52
// MiB resident at its peak, on a two-core linux/amd64 VM:
//
//	CGO_ENABLED=0 go build -trimpath -o bin/static ./cmd/machine-api-provider-cloudscale
//	PROVIDER_BINARY=$PWD/bin/static go test ./test/e2e -run '^$' -bench CompanionsMemory -benchtime 200x
package main
