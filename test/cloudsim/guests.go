package cloudsim

import "strings"

// hostKeysHeader opens the block that the cloud looks for on a server's console.
const hostKeysHeader = "-----BEGIN SSH HOST KEY KEYS-----"

// printsHostKeys is true for stock images, and for user data that seems to print the block.
func (s *server) printsHostKeys() bool {
	return !strings.HasPrefix(s.image.Slug, customPrefix) || strings.Contains(s.userData, hostKeysHeader)
}

// HoldFirstBoot keeps a new server's guest in its first boot, as Ignition that cannot fetch its config does.
// The server may be "running", but it shows no host keys and is not Booted. Call it within BootTime.
func (p *Project) HoldFirstBoot(serverUUID string) (release func()) {
	hold := func(held bool) {
		defer p.cloud.lock()()
		s := p.servers.must(serverUUID)
		s.firstBootHeld = held
		s.touch()
	}
	hold(true)
	return func() { hold(false) }
}
