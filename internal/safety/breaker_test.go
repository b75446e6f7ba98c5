package safety

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func minute(n float64) metav1.Time {
	return metav1.NewTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Minute))))
}

func holding(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{ledgerKey: text}}
}

// trips weighs a loss, and takes the ledger through its stored form as a restart would.
func trips(t *testing.T, l *ledger, at metav1.Time, fleet int, machine types.UID, alsoMissing ...types.UID) bool {
	t.Helper()
	if l.weigh(Loss{Machine: machine, Missing: alsoMissing, Fleet: fleet}, at) {
		stored, err := json.Marshal(l)
		require.NoError(t, err)
		*l = ledgerOf(holding(string(stored)))
	}
	return l.TrippedAt != nil
}

func TestBreakerTripsAtThreeServersAndOverAFifthOfTheFleet(t *testing.T) {
	for _, test := range []struct {
		missing, fleet int
		trips          bool
	}{
		{1, 1, false}, {2, 2, false}, {3, 3, true}, {3, 14, true}, {3, 15, false}, {4, 19, true}, {200, 1000, false}, {201, 1000, true},
	} {
		var missing []types.UID
		for i := range test.missing {
			missing = append(missing, types.UID(fmt.Sprint(i)))
		}
		assert.Equal(t, test.trips, trips(t, &ledger{}, minute(0), test.fleet, missing[0], missing...), "%d of %d", test.missing, test.fleet)
	}
}

func TestLossesAddUpForTenMinutes(t *testing.T) {
	for third, want := range map[float64]bool{10: true, 10.1: false} {
		l := &ledger{}
		require.False(t, trips(t, l, minute(0), 10, "a"))
		require.False(t, trips(t, l, minute(5), 9, "b"))
		assert.Equal(t, want, trips(t, l, minute(third), 8, "c"), "at minute %v", third)
	}
}

func TestFailedMachinesStillCountAsFleet(t *testing.T) {
	l := &ledger{}
	for i, machine := range []types.UID{"a", "b", "c"} {
		require.False(t, trips(t, l, minute(0), 15-i, machine), "%d of 15", i+1)
	}
	assert.True(t, trips(t, l, minute(0), 12, "d"))
}

func TestReplacementsDoNotWaterTheShareDown(t *testing.T) {
	l := &ledger{}
	require.False(t, trips(t, l, minute(0), 14, "a"))
	require.False(t, trips(t, l, minute(1), 14, "b"))
	assert.True(t, trips(t, l, minute(2), 14, "c"))
}

func TestALossThatIsWeighedAgainCountsOnce(t *testing.T) {
	l := &ledger{}
	for _, machine := range []types.UID{"a", "b", "a", "b", "a"} {
		assert.False(t, trips(t, l, minute(0), 2, machine, "a", "b"))
	}
}

func TestTimeNeverClosesTheBreaker(t *testing.T) {
	l := &ledger{}
	require.True(t, trips(t, l, minute(0), 3, "a", "b", "c"))
	assert.True(t, trips(t, l, minute(100_000), 1000, "d"))
	assert.Equal(t, []types.UID{"a", "b", "c"}, l.Held)
}

func TestAConfirmationCoversItsOwnMachinesForTenMinutes(t *testing.T) {
	confirmed := func() *ledger { return &ledger{Confirmed: []types.UID{"a", "b", "c"}, ConfirmedAt: new(minute(0))} }
	assert.False(t, trips(t, confirmed(), minute(10), 6, "a", "b", "c"))
	assert.False(t, trips(t, confirmed(), minute(1), 6, "d", "a", "b", "c", "e"))
	assert.True(t, trips(t, confirmed(), minute(1), 6, "d", "a", "e", "f"))
	assert.True(t, trips(t, confirmed(), minute(10.1), 6, "a", "b", "c"))
}

func TestStoredLedgerOpensAndAnUnreadableOneCountsAsTripped(t *testing.T) {
	for text, open := range map[string]bool{
		``: false, `{}`: false, `{"failed":{"a":{"at":"2026-01-01T00:00:00Z","fleet":3}},"later":1}`: false,
		`{"trippedAt":"2026-01-01T00:00:00Z","held":["a"]}`: true, `{"trippedAt":`: true,
	} {
		assert.Equal(t, open, StateOf(holding(text)).BreakerOpen, text)
	}
}

func TestAnythingButAClearNoFreezes(t *testing.T) {
	assert.False(t, StateOf(&corev1.ConfigMap{}).Frozen)
	for value, frozen := range map[string]bool{
		"true": true, "yes": true, "INC-4711": true, "": true, "false": false, " False\n": false, "0": false, "no": false, "OFF": false,
	} {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{FreezeAnnotation: value}}}
		assert.Equal(t, frozen, StateOf(configMap).Frozen, "%q", value)
	}
}
