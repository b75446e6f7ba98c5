package inspect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAlertsLabelsAreReadHoweverTheyWereCopied(t *testing.T) {
	for _, arguments := range [][]string{
		{`{alertname="Quota", machineset="app", namespace="api"}`},
		{`Quota{machineset="app",namespace="api"}`},
		{"alertname=Quota", "machine=", "machineset=app", "namespace=api"},
		{"Labels:\r\n - alertname = Quota\r\n - machineset = app\r\n - namespace = api\r\n", "url = http://a/?x=1"},
		{`{"AlertName": "Quota", "MachineSet":"app", "namespace": "api", "node": ""}`},
		{"alertname: Quota\nmachineset: app\nnamespace: api\n"},
	} {
		subject, err := ParseSubject(arguments)
		require.NoError(t, err, arguments)
		assert.Equal(t, Subject{Name: "app", kind: setKind, Alert: "Quota", Namespace: "api"}, subject, arguments)
	}
}

func TestASubjectIsNamedWithOrWithoutItsKind(t *testing.T) {
	for text, want := range map[string]Subject{
		"app.1\n":                            {Name: "app.1"},
		"machine.machine.openshift.io/app":   {Name: "app", kind: machineKind},
		"Nodes/app":                          {Name: "app", kind: machineKind},
		"machinesets.machine.openshift.io/a": {Name: "a", kind: setKind},
		"machineset=app node=app-1":          {Name: "app-1", kind: machineKind},
	} {
		subject, err := ParseSubject([]string{text})
		require.NoError(t, err, text)
		assert.Equal(t, want, subject, text)
	}
	for text, want := range map[string]string{
		"a b": "give one name", "": "give one name", "pod/a": "not of the form", "machine/": "not of the form",
		"severity=warning": "none of alertname", "machineset=a machineset=b": "two values",
	} {
		_, err := ParseSubject([]string{text})
		assert.ErrorContains(t, err, want, text)
	}
}
