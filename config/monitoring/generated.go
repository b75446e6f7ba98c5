package monitoring

const (
	name      = "machine-api-provider-cloudscale"
	namespace = "openshift-machine-api"
	notice    = `Generated from config/monitoring by "go generate ./config/monitoring".`
)

// Generated returns the content of each generated file, by its path from this directory.
func Generated() (map[string][]byte, error) {
	s, err := loadSettings(nil)
	if err != nil {
		return nil, err
	}
	return s.generated()
}

func (s *settings) generated() (map[string][]byte, error) {
	groups, err := s.groups()
	if err != nil {
		return nil, err
	}
	files, err := dashboardFiles(s.ClusterLabel)
	if err != nil {
		return nil, err
	}
	if files["../../docs/operate/alerts.md"], err = alertsPage(groups); err != nil {
		return nil, err
	}
	return files, s.addAlertFiles(files, groups)
}
