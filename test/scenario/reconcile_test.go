package scenario

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAWholeReconcileOfTheMachineCounts(t *testing.T) {
	formats := map[string]string{
		"console": "12:00\tLEVEL(-5)\t%s\t" + `{"controller": %q, "namespace": "ns", "name": %q}` + "\n",
		"JSON":    `{"level":"Level(-5)","msg":%q,"controller":%q,"namespace":"ns","name":%q}` + "\n",
	}
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			start := fmt.Sprintf(format, "Reconciling", "machine-controller", "app")
			end := fmt.Sprintf(format, "Reconcile successful", "machine-controller", "app")
			failure := fmt.Sprintf(format, "Reconciler error", "machine-controller", "app")
			neighbour := fmt.Sprintf(format, "Reconcile successful", "machine-controller", "app-2")
			drain := fmt.Sprintf(format, "Reconcile successful", "machine-drain-controller", "app")

			assert.True(t, showsReconcile(start+neighbour+end, "app"))
			assert.True(t, showsReconcile(start+failure, "app"))
			assert.False(t, showsReconcile(end+start, "app"), "one began too early, and one has not ended")
			assert.False(t, showsReconcile(start+neighbour, "app"), "another Machine's")
			assert.False(t, showsReconcile(start+drain, "app"), "another controller's")
		})
	}
}
