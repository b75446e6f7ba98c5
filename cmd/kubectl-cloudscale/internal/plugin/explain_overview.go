package plugin

import (
	"fmt"
	"io"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

// printOverview explains a MachineSet or a namespace: its status, and what to do about each cause.
func printOverview(out io.Writer, overview *inspect.Overview, namespace string) {
	printTables(out, &overview.Status, namespace)
	printEvents(out, overview.Events)
	fmt.Fprintln(out)
	setsOnly := overview.Status
	setsOnly.Machines = nil
	for _, note := range statusNotes(&setsOnly) {
		console.Println(out, "%s", note)
	}
	for _, g := range stuckByCause(&overview.Status) {
		first := slices.IndexFunc(overview.Machines, func(m inspect.Machine) bool { return m.Name == g.names[0] })
		console.Println(out, "%s", g.subject("Machine"))
		printDiagnosis(out, "  ", overview.Machines[first].Diagnosis)
	}
	if !overview.Troubled() {
		printNothingStuck(out, overview.Gaps)
		fmt.Fprintln(out, "The provider, its tokens and its metrics are checked by: oc cloudscale doctor")
	}
}
