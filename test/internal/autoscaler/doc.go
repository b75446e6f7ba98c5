// Package autoscaler stands in for the cluster autoscaler and makes its moves on MachineSets. It adds Nodes
// for Pods that cannot be scheduled, and removes Machines whose Node is empty or never joins.
//
// Like the real one, it lists a set's Machines by the set's selector, but counts a Machine and its Node
// into the set that the Machine names as an owner, controller or not.
//
// It resizes the MachineSets that have the annotations for a minimum and a maximum size, and stays within them.
//
//   - A Pod is unschedulable, and fits on no Node that exists or is coming: Raises replicas of the first set, by
//     name, whose Nodes would fit. For a set without a Node it reads the capacity annotations.
//   - A Node has been empty for UnneededTime, and is not scale-down-disabled: Taints it, marks its Machine
//     delete-machine, and lowers replicas.
//   - A Machine has had no Node for ProvisionTime, or has failed without a server: Marks it, lowers replicas, and
//     does not raise them for Backoff.
//
// The durations default to the real ones: 10, 15 and 5 minutes. A test shortens them or passes a fake clock. Unlike
// the real one, it never drains a Node that is only underused, and it fits Pods by resources, Node labels, taints,
// host ports and the affinity of one bound volume.
package autoscaler
