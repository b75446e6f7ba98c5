package cloud

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// StatusStopped is the state of a server that can be started, or given another flavor.
const StatusStopped = "stopped"

// InRescue reports whether a person has booted the server from the rescue system.
func (s *Server) InRescue() bool { return strings.HasPrefix(s.Status, "rescue") }

// The cloud answers each of these calls before it does the work, and may show the old state for a while.

// StartServer starts a stopped server.
func (p *Project) StartServer(ctx context.Context, server *Server) error {
	return p.power(ctx, server, "start")
}

// StopServer asks the guest to shut down. Nothing can force one that does not.
func (p *Project) StopServer(ctx context.Context, server *Server) error {
	return p.power(ctx, server, "stop")
}

// RebootServer asks the guest to restart. The server's state cannot show whether it did.
func (p *Project) RebootServer(ctx context.Context, server *Server) error {
	return p.power(ctx, server, "reboot")
}

func (p *Project) power(ctx context.Context, server *Server, action string) error {
	return p.do(ctx, call{
		method: http.MethodPost, path: serverPath + "/" + action, ids: []string{server.UUID},
		summary: fmt.Sprintf("%s server %s (%s)", action, server.Name, server.UUID),
	})
}

// SetServerFlavor changes the flavor of a stopped server, which stays stopped.
func (p *Project) SetServerFlavor(ctx context.Context, server *Server, flavor string) error {
	body := struct {
		Flavor string `json:"flavor"`
	}{flavor}
	return p.do(ctx, call{
		method: http.MethodPatch, path: serverPath, ids: []string{server.UUID}, body: body,
		summary: fmt.Sprintf("change the flavor of server %s (%s) to %s", server.Name, server.UUID, flavor),
	})
}

// GrowVolume enlarges a volume. Partitions and file systems are the guest's business.
func (p *Project) GrowVolume(ctx context.Context, uuid string, sizeGB int) error {
	body := struct {
		SizeGB int `json:"size_gb"`
	}{sizeGB}
	return p.do(ctx, call{
		method: http.MethodPatch, path: volumePath, ids: []string{uuid}, body: body,
		summary: fmt.Sprintf("grow volume %s to %d GiB", uuid, sizeGB),
	})
}
