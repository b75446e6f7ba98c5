package cost

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// The resources that a quota can limit. They are metric label values.
const (
	servers       = "servers"
	vcpus         = "vcpus"
	memoryGB      = "memory_gb"
	gpus          = "gpus"
	ssdGB         = "ssd_gb"
	bulkGB        = "bulk_gb"
	floatingIPs   = "floating_ips"
	loadBalancers = "load_balancers"
)

// limitFields are the resources as the ConfigMap spells them.
var limitFields = []struct{ name, resource string }{
	{"servers", servers}, {"vcpus", vcpus}, {"memoryGB", memoryGB}, {"gpus", gpus}, {"ssdGB", ssdGB},
	{"bulkGB", bulkGB}, {"floatingIPs", floatingIPs}, {"loadBalancers", loadBalancers},
}

var (
	// countForm takes 64.0, and refuses 1.000, which may mean a thousand.
	countForm  = regexp.MustCompile(`^\+?\d{1,12}(\.0)?$`)
	secretForm = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,252}$`)
)

// Quota is what one project may hold.
type Quota struct {
	// Limits holds the resources that were declared.
	Limits map[string]float64
	// token opens the project. It is zero where all tokens open the same.
	token projects.Source
}

// parseQuota returns nil for text that sets nothing.
func parseQuota(text, namespace string) (*Quota, error) {
	var known []string
	for _, limit := range limitFields {
		known = append(known, limit.name)
	}
	fields, err := parseDocument(text, append(known, "tokenSecret"))
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	q := &Quota{Limits: map[string]float64{}}
	for _, limit := range limitFields {
		if value, given := fields[limit.name]; given {
			q.Limits[limit.resource], err = value.number(countForm, "a whole number such as 2000, with no unit")
		}
		if err != nil {
			return nil, err
		}
	}
	if secret, given := fields["tokenSecret"]; given {
		q.token.Namespace = namespace
		if q.token.Secret, err = secret.matching(secretForm, "the name of a Secret"); err != nil {
			return nil, err
		}
	}
	if len(q.Limits) == 0 {
		return nil, errors.New("no resource has a limit")
	}
	return q, nil
}

// project returns the project that the quota is for, or nil while it has not been listed.
func (q *Quota) project(entries []projects.Entry) (*cloud.Project, error) {
	if q.token != (projects.Source{}) {
		i := slices.IndexFunc(entries, func(entry projects.Entry) bool { return entry.Source == q.token })
		if i < 0 {
			return nil, fmt.Errorf("tokenSecret: no Machine or MachineSet has a token in %s", q.token)
		}
		entries = entries[i : i+1]
	}
	var chosen projects.Entry
	var chosenServers cloud.Snapshot
	for _, entry := range entries {
		listed, readAt, _ := entry.Project.Servers.Cached()
		switch {
		case readAt.IsZero():
		case chosen.Project == nil || isEmpty(chosenServers) && !isEmpty(listed):
			chosen, chosenServers = entry, listed
		case !isEmpty(listed) && !overlap(listed, chosenServers):
			return nil, fmt.Errorf("%s and %s open different projects; name the quota's with tokenSecret",
				chosen.Source, entry.Source)
		case chosen.Project.Servers.Failure() != nil && entry.Project.Servers.Failure() == nil && !isEmpty(listed):
			chosen, chosenServers = entry, listed
		}
	}
	return chosen.Project, nil
}

func isEmpty(servers cloud.Snapshot) bool { return !overlap(servers, servers) }

// overlap shows that two tokens open one project, which the API does not name.
func overlap(a, b cloud.Snapshot) bool {
	for server := range a.All() {
		if b.Get(server.UUID) != nil {
			return true
		}
	}
	return false
}
