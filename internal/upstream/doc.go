// Package upstream adapts the provider to machine-api-operator's machine and drain controllers, which it
// runs unchanged. All that the provider assumes about their code is listed here, and each point has a
// test in assumptions_test.go. Run those first after an upgrade of the module.
//
//  1. Both controllers end a reconcile without a trace when their Machine is not found. Nothing else stops
//     them from outside, so Client hides a Machine that they must not act on.
//  2. The drain never asks the actuator. A deleting control-plane Machine has to be hidden.
//  3. A Machine without a cluster label or a providerSpec never reaches the actuator, and gets no condition.
//  4. If Exists is false for a Machine with a providerID or an address, the Machine is Failed for good. If
//     it returns an error, the phase stays.
//  5. Exists is called once on a Machine without a phase before Create ever is.
//  6. Create's InvalidMachineConfiguration fails the Machine, and a RequeueAfterError only delays it.
//  7. An error from Update keeps the phase from advancing.
//  8. The finalizer goes once Delete has returned nil and Exists false.
//  9. Their patches carry no resourceVersion, and replace all conditions. Client adds the check.
//  10. A reconcile of a Running Machine ends with a status patch even if that is empty. Client drops it.
//  11. The machine controller takes its work queue from the options, which is how Waker reaches it.
//  12. The drain controller is added second, and takes no options. Its Reconcile works without its being
//     started, and on several Machines at once, so a controller of ours calls it.
//  13. A drain that did not finish returns an error or asks for a requeue, and stores nothing on the Machine.
//  14. The drain cordons a control-plane Node unless another is cordoned. Two workers could both pass that
//     check, so it is no substitute for point 2.
package upstream
