package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// Below the range from which the kernel picks ports for clients and for ":0" listeners.
const firstPort, portCount = 20000, 12000

// FreeAddress reserves a loopback "host:port" for a child process to listen on, across its restarts,
// until the cluster stops. The UDP port of the same number is held as a lock against other test runs.
func (c *Cluster) FreeAddress() (string, error) {
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			lock.Close()
			continue
		}
		listener.Close()
		c.onStop(func() error { return lock.Close() })
		return address, nil
	}
	return "", errors.New("found no free port on 127.0.0.1")
}
