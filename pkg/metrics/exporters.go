package metrics

var exporterFamily = Family{Gate: "HostExporterMetrics", Summary: "Exporters on the hosts, for the MachineSets that opt in."}

var (
	exporterState = define(Definition{
		Name: "host_exporter_state", Type: Gauge, Family: exporterFamily, Stability: Beta, Labels: perSet("state"),
		Help: "Always 1, with the reason of the MachineSet's HostExporter condition.",
	})
	exporterTargets = define(Definition{
		Name: "host_exporter_targets", Type: Gauge, Family: exporterFamily, Stability: Beta, Labels: perSet(),
		Help: "Machines of the MachineSet that have an internal address to scrape.",
	})
)

// HostExporter is the scraping of one MachineSet's hosts.
type HostExporter struct {
	Namespace, Set, State string
	Targets               int
}

// WatchHostExporters reports what the exporters controller last did.
func (r *Recorder) WatchHostExporters(source func() []HostExporter) {
	r.addGauges(func(s *scrape) {
		for _, exporter := range source() {
			s.add(exporterState, 1, exporter.Namespace, exporter.Set, exporter.State)
			s.add(exporterTargets, float64(exporter.Targets), exporter.Namespace, exporter.Set)
		}
	})
}
