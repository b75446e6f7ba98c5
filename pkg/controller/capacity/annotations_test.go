package capacity

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLabelsKeepWhatPeopleWroteAndSettle(t *testing.T) {
	for given, want := range map[string]string{
		"":                              "kubernetes.io/arch=amd64",
		"z=1,a=2":                       "a=2,kubernetes.io/arch=amd64,z=1",
		"kubernetes.io/arch=arm64":      "kubernetes.io/arch=arm64",
		"kubernetes.io/arch":            "kubernetes.io/arch=amd64",
		" z = 1 ,,a=2,\n":               "a=2,kubernetes.io/arch=amd64,z=1",
		"z=1\r\na=2\r\n":                "a=2,kubernetes.io/arch=amd64,z=1",
		"node-role.kubernetes.io/app=":  "kubernetes.io/arch=amd64,node-role.kubernetes.io/app=",
		"a=1,a=2":                       "a=2,kubernetes.io/arch=amd64",
		"no-value,kubernetes.io/os=lin": "kubernetes.io/arch=amd64,kubernetes.io/os=lin,no-value",
	} {
		assert.Equal(t, want, withArchitecture(given), "%q", given)
		assert.Equal(t, want, withArchitecture(want), "a second pass must change nothing")
	}
}
