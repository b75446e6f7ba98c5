package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// kind is what a name may stand for. The zero value is any.
type kind string

const (
	machineKind kind = "Machine"
	setKind     kind = "MachineSet"
)

// Subject is what explain is asked about. Without a Name it is the whole namespace.
type Subject struct {
	Name string
	// Alert and Namespace come from an alert's labels.
	Alert, Namespace string

	kind kind
}

// label matches a pair as Prometheus, Alertmanager's messages and JSON write it.
var label = regexp.MustCompile(`"?([A-Za-z_]\w*)"?(?: = |=|: ?)(?:"([^"]*)"|([^\s,}"]*))`)

// ParseSubject takes one name, with or without its kind in front, or an alert's labels.
func ParseSubject(arguments []string) (Subject, error) {
	text := strings.TrimSpace(strings.Join(arguments, "\n"))
	if strings.ContainsAny(text, "=:") {
		return parseLabels(text)
	}
	if len(strings.Fields(text)) != 1 {
		return Subject{}, errors.New("give one name, or an alert's labels as NAME=VALUE")
	}
	resource, name, typed := strings.Cut(text, "/")
	if !typed {
		return Subject{Name: text}, nil
	}
	// "oc get -o name" adds the API group.
	resource, _, _ = strings.Cut(strings.ToLower(resource), ".")
	kinds := map[string]kind{"machine": machineKind, "node": machineKind, "machineset": setKind}
	subject := Subject{Name: name, kind: kinds[strings.TrimSuffix(resource, "s")]}
	if subject.kind == "" || name == "" {
		return Subject{}, fmt.Errorf("%q is not of the form machine/NAME, node/NAME or machineset/NAME", text)
	}
	return subject, nil
}

func parseLabels(text string) (Subject, error) {
	labels := map[string]string{}
	for _, match := range label.FindAllStringSubmatch(text, -1) {
		key, value := strings.ToLower(match[1]), cmp.Or(match[2], match[3])
		if earlier, twice := labels[key]; twice && earlier != value {
			return Subject{}, fmt.Errorf("the label %s has two values; give the labels of one alert", key)
		}
		labels[key] = value
	}
	subject := Subject{Alert: labels["alertname"], Namespace: labels["namespace"]}
	if name, _, braced := strings.Cut(text, "{"); braced && !strings.ContainsAny(name, "=:") {
		subject.Alert = cmp.Or(subject.Alert, strings.TrimSpace(name))
	}
	if name := cmp.Or(labels["machine"], labels["node"]); name != "" {
		subject.Name, subject.kind = name, machineKind
	} else if labels["machineset"] != "" {
		subject.Name, subject.kind = labels["machineset"], setKind
	} else if subject.Alert == "" {
		return Subject{}, errors.New("the labels include none of alertname, machine, node and machineset")
	}
	return subject, nil
}
