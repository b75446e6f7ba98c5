// Package noise tests what the alerts would send to a person, at their real durations.
//
// A story moves Machines and Nodes on a stepped clock, in place of the controllers. The provider's own metrics code
// is scraped every 30 seconds. A real Prometheus evaluates the shipped expressions over those scrapes, and a real
// Alertmanager routes and inhibits each combination of alerts that came of it. Both run on the wall clock, so their
// timers (for, keep_firing_for and group_wait) are applied here.
package noise
