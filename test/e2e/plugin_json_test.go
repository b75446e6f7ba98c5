package e2e

import (
	"encoding/json"
	"time"

	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// These types say what a script expects of the commands' JSON. They are not the product's own, with which a renamed
// key would be written and read alike.

type adoptJSON struct {
	Servers []struct {
		Machine     string `json:"machine"`
		Refusal     string `json:"refusal"`
		PoolMembers []struct {
			UUID   string `json:"uuid"`
			Action string `json:"action"`
		} `json:"poolMembers"`
	} `json:"servers"`
}

type doctorJSON struct {
	Checks []struct {
		Area    string `json:"area"`
		Subject string `json:"subject"`
		Verdict string `json:"verdict"`
		Detail  string `json:"detail"`
	} `json:"checks"`
}

type explainJSON struct {
	Diagnosis *struct {
		Step     string   `json:"step"`
		Stuck    bool     `json:"stuck"`
		Cause    string   `json:"cause"`
		Next     string   `json:"next"`
		Commands []string `json:"commands"`
	} `json:"diagnosis"`
	Timeline []struct {
		Step  string `json:"step"`
		State string `json:"state"`
	} `json:"timeline"`
}

type statusJSON struct {
	Machines []struct {
		Server struct {
			State string `json:"state"`
		} `json:"server"`
		Drift []struct {
			Template string `json:"template"`
			Server   string `json:"server"`
		} `json:"drift"`
	} `json:"machines"`
	Gaps []string `json:"gaps"`
}

type orphansJSON struct {
	ClusterIDs []string          `json:"clusterIDs"`
	Servers    []json.RawMessage `json:"servers"`
	Total      map[string]int    `json:"total"`
	Members    []json.RawMessage `json:"poolMembers"`
}

// reportJSON holds the answers as A: whole as json.RawMessage, or in part as answersJSON.
type reportJSON[A any] struct {
	From        time.Time `json:"from"`
	StepSeconds float64   `json:"stepSeconds"`
	Findings    []struct {
		Severity  string    `json:"severity"`
		Clusters  []string  `json:"clusters"`
		Title     string    `json:"title"`
		Evidence  string    `json:"evidence"`
		Query     string    `json:"query"`
		QueryTime time.Time `json:"queryTime"`
	} `json:"findings"`
	Fleet    A `json:"fleet"`
	Clusters []struct {
		Name     string  `json:"name"`
		Coverage float64 `json:"coverage"`
		Answers  A       `json:"answers"`
	} `json:"clusters"`
	Unread []string `json:"unread"`
}

type answersJSON struct {
	// ServersMade is nil without data.
	ServersMade      *float64           `json:"serversMade"`
	Machines         float64            `json:"machines"`
	MachineSets      float64            `json:"machineSets"`
	MachinesByFlavor map[string]float64 `json:"machinesByFlavor"`
	PeakVCPUs        float64            `json:"peakVCPUs"`
}

// pluginJSON runs a command with -o json. Like jq and unlike encoding/json, it minds the case of keys.
func pluginJSON[T any](p *plugin, code int, args ...string) (result T) {
	p.Helper()
	output := p.run(code, append(args, "-o", "json")...).stdout
	require.NoError(p, kjson.Unmarshal([]byte(output), &result))
	return result
}
