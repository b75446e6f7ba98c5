package prometheus

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
)

// Shorten maps a rule's duration to one that a test can wait for. It is logarithmic, so that the order of
// any two is kept: 1m gives 1.5 s, 5m 3.9 s, 15m 6 s, 6h 12.7 s and 24h 15.7 s.
func Shorten(d time.Duration) time.Duration {
	return time.Duration(1.5 * math.Log2(1+d.Minutes()) * float64(time.Second)).Round(10 * time.Millisecond)
}

var (
	duration = regexp.MustCompile(`(\d+(ms|[smhdw]))+`)
	// window is a range, a subquery or an offset.
	window = regexp.MustCompile(`\[[\dsmhdw:]+\]|offset [\dsmhdw]+`)
	// age is how the rules write a number of seconds.
	age = regexp.MustCompile(`\b(\d+) \* (60|3600)\b`)
)

func shortenDurations(text string) string {
	return duration.ReplaceAllStringFunc(text, func(text string) string {
		parsed, err := model.ParseDuration(text)
		if err != nil {
			return text // Prometheus will refuse it, and say where.
		}
		return model.Duration(Shorten(time.Duration(parsed))).String()
	})
}

// shorten changes the durations of a rule, and nothing else.
func shorten(rule monitoring.Rule, windowsToo bool) monitoring.Rule {
	rule.For, rule.KeepFiringFor = shortenDurations(rule.For), shortenDurations(rule.KeepFiringFor)
	rule.Expr = age.ReplaceAllStringFunc(rule.Expr, func(product string) string {
		factors := age.FindStringSubmatch(product)
		count, _ := strconv.Atoi(factors[1])
		seconds, _ := strconv.Atoi(factors[2])
		return fmt.Sprint(Shorten(time.Duration(count*seconds) * time.Second).Seconds())
	})
	if windowsToo {
		rule.Expr = window.ReplaceAllStringFunc(rule.Expr, shortenDurations)
	}
	return rule
}
