package plugin

import (
	"fmt"
	"io"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func guestRow(guest inspect.Guest) []string {
	verdicts := map[machines.GuestState]string{
		machines.Booted: "booted", machines.NotBooted: "not booted",
		machines.BootUnknown: "cannot tell whether it booted",
	}
	return []string{"Guest", verdicts[guest.State] + ": " + guest.Evidence}
}

func attachmentRows(e *inspect.Explanation) (rows [][]string) {
	for _, volume := range e.DataVolumes {
		rows = append(rows, []string{"Data volume", fmt.Sprintf("%s, %d GB", volume.UUID, volume.SizeGB)})
	}
	for _, network := range e.FloatingIPs {
		rows = append(rows, []string{"Floating IP", network})
	}
	for _, pool := range e.Pools {
		state := "not joined"
		if pool.Joined {
			state = "joined"
		}
		rows = append(rows, []string{"Pool", fmt.Sprintf("%s port %d, %s", pool.UUID, pool.Port, state)})
	}
	for _, member := range e.PoolMembers {
		text := fmt.Sprintf("in %s (%s) port %d, %s", member.Pool, member.PoolUUID, member.Port, member.State)
		if !member.Managed {
			text += ", made by someone else"
		}
		rows = append(rows, []string{"Pool member", text})
	}
	return rows
}

func printAudit(out io.Writer, finding *audit.Finding) {
	if finding == nil {
		return
	}
	fmt.Fprintln(out, "\nAudit log")
	if record := finding.Record; record != nil {
		console.Println(out, "  The server was %s at %s by %s.",
			finding.Change, record.At.Local().Format(time.DateTime), record.Actor)
		return
	}
	console.Println(out, "  Cannot tell who %s the server: %s.", finding.Change, finding.Detail)
	var rows [][]string
	for _, lead := range finding.Leads {
		rows = append(rows, []string{lead.At.Local().Format(time.DateTime), lead.Message, "by " + lead.Actor.String()})
	}
	console.Table(out, "  ", rows)
}
