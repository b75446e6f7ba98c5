// Package promise holds today's programs to the names and stored data of the commit in the file "release".
//
// # Go API
//
// make api-check covers pkg/, config/monitoring and test/cloudsim. It needs a clone with that commit in its history.
//
//   - apidiff must report exactly the lines of accepted-api-changes.txt: Undo the change. If no outside program can
//     notice it, as with an alias or a renamed internal package, paste the printed line into the list under a
//     comment that says why.
//   - consumer, a separate module written against the release, must compile and run: Change the product. The
//     consumer is never edited to fit.
//
// Some options have fields of internal types, which an outside program can pass on but cannot name. Only the
// consumer checks what can be done with those.
//
// # Names and stored data
//
// make test PKGS=./test/promise compares the product with the golden files in test/promise/testdata, and prints each
// line that no longer holds.
//
//   - flags.txt: Commands, and flags with type, default and short form. --help of both programs.
//   - routes.txt: HTTP routes. A running provider.
//   - series.txt: The metrics of a provider at rest, with fixed label values. A scrape.
//   - metrics.txt: Every metric's type, labels and feature gate. metrics.Definitions.
//   - rules.txt: Names of alerts and recording rules. monitoring.Groups.
//   - error-classes.txt: Each class's label, condition reason and event reason. fault.Classes.
//   - names.txt: Other condition types and reasons; keys of annotations and tags; Leases; environment variables.
//     String constants in the provider's source.
//   - composed-reasons.txt: Event reasons made of a prefix and a condition's reason. The same; this list is kept by
//     hand.
//   - json-types.txt: Every key of the commands' JSON and of stored records, optional ones too, with type and fixed
//     values. The Go types.
//   - json-output.txt: The keys that each command prints. The plugin, run on the local cluster.
//   - stored-*.txt: The keys written to Machines, MachineSets, the state ConfigMap and cloud tags. The provider
//     stores none on Nodes. A running provider.
//   - snapshots/: Objects and tags as each release left them: while serving, with a create unanswered, in a rolling
//     replacement, and with the breaker open. That release's provider.
//
// retired.txt lists, with the reason, the few pinned lines that belong to a step which the provider no longer takes.
//
// Today's provider is started on each snapshot. It must keep every stored value, and then finish what was under way.
//
// The scan behind names.txt only shows that a name is still spelt somewhere. If the source spells a reason twice, it
// does not notice a change to one of the two.
//
// # Pinning a release
//
//	make pin RELEASE=v0.2.0
//
// This builds that commit, runs today's test/promise on it, and rewrites release and the golden files from what it
// shows. It fails if the commit lacks a line that is pinned already. The snapshots of earlier releases stay. Then:
//
//  1. Review the diff. Remove lines that are no promise, such as a Kubernetes kind that was taken for a reason.
//  2. Add new composed reasons to their list.
//  3. Run make api-check, and remove the accepted changes that it calls stale.
package promise
