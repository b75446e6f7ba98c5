package replacement

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
)

// tuesday is 2026-03-24, five days before summer time begins in Zurich.
var tuesday = time.Date(2026, time.March, 24, 0, 0, 0, 0, time.UTC)

// settingsWith takes pairs of what follows the common start of the annotations, and a value.
func settingsWith(pairs ...string) Settings {
	set := &machinev1.MachineSet{}
	set.Annotations = map[string]string{ModeAnnotation: "enabled", "example.net/other": ""}
	for i := 0; i < len(pairs); i += 2 {
		set.Annotations[ModeAnnotation+pairs[i]] = pairs[i+1]
	}
	return SettingsOf(set, tuesday)
}

func TestSettings(t *testing.T) {
	want := Settings{ReadyTimeout: 15 * time.Minute, KeepFailed: 2 * time.Hour}
	want.MaxConcurrent.Amount = 1
	assert.Equal(t, want, SettingsOf(&machinev1.MachineSet{}, tuesday))

	want.Mode, want.Declared, want.ReadyTimeout = Paused, Enabled, time.Hour
	want.MaxConcurrent = disruption.Budget{Amount: 25, Percent: true}
	assert.Equal(t, want, settingsWith("", " True\r\n", "-max-concurrent", "25 %\n", "-ready-timeout", "1h",
		"-halted", "anything", "-override", "Paused", "-ignore", "Image, disk\n"))
	assert.Equal(t, Off, settingsWith("", "disabled", "-override", "paused").Mode)
	assert.Equal(t, Aborted, settingsWith("", "aborted", "-override", "paused").Mode)
	for text, want := range map[string]Mode{"Paused": Paused, "aborted": Aborted, "false": Off, "disabled": Off} {
		assert.Equal(t, want, settingsWith("", text).Mode, text)
	}
	for _, text := range []string{"enabeld", ""} {
		assert.Equal(t, Paused, settingsWith("", text).Mode, "%q must not count as opting out", text)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for want, pairs := range map[string][]string{
		`rolling-replacement must be enabled, paused, aborted or disabled, not "yes"`: {"", "yes"},
		"rolling-replacement is empty":                        {"", " "},
		"-max-concurrent must be a whole number from 1":       {"-max-concurrent", "0"},
		`or a percentage, not "125%"`:                         {"-max-unavailable", "125%"},
		"-override must be paused or aborted":                 {"-override", "enabled"},
		"-max-age must be an hour or more":                    {"-max-age", "30m"},
		"-max-age must be a duration":                         {"-max-age", "30d"},
		"-restart must be a time":                             {"-restart", "now"},
		`may list user-data, image, but not "userdata"`:       {"-on-change", "userData"},
		`but not "flavour"`:                                   {"-ignore", "flavour"},
		"-ready-timeout must be a duration":                   {"-ready-timeout", "20"},
		"-windw is unknown":                                   {"-windw", "0 22 * * TUE"},
		"-window is empty":                                    {"-window", ""},
		"-window is longer than 256":                          {"-window", strings.Repeat("1,", 200)},
		"-window must be a cron schedule":                     {"-window", "Tue 22:00-02:00", "-window-duration", "4h"},
		"Europe/Zuerich":                                      {"-window", "CRON_TZ=Europe/Zuerich 0 22 * * TUE", "-window-duration", "4h"},
		`cron schedule such as "CRON_TZ`:                      {"-window", "CRON_TZ=UTC", "-window-duration", "4h"},
		"cron schedule such as":                               {"-window", "@every 1h", "-window-duration", "4h"},
		"-window never opens":                                 {"-window", "0 0 30 2 *", "-window-duration", "4h"},
		"-window needs a valid":                               {"-window", "0 22 * * TUE"},
		"-window-duration needs":                              {"-window-duration", "4h"},
		"-window-duration must be a duration of a second or ": {"-window", "0 22 * * TUE", "-window-duration", "-4h"},
	} {
		assert.ErrorContains(t, settingsWith(pairs...).Problem, want)
	}
}

func TestWindow(t *testing.T) {
	weekly := settingsWith("-window", "CRON_TZ=Europe/Zurich 0 22 * * TUE", "-window-duration", "4h")
	require.NoError(t, weekly.Problem)
	const week, timeout = 7 * 24 * time.Hour, 15 * time.Minute
	for after, want := range map[time.Duration]struct{ open, mayStart bool }{
		21*time.Hour - time.Second:        {},
		21 * time.Hour:                    {true, true},
		24*time.Hour + 44*time.Minute:     {true, true},
		24*time.Hour + 46*time.Minute:     {true, false},
		25*time.Hour - time.Second:        {true, false},
		25 * time.Hour:                    {},
		45 * time.Hour:                    {},
		week + 20*time.Hour:               {true, true},
		week + 24*time.Hour + time.Minute: {},
	} {
		now := tuesday.Add(after)
		assert.Equal(t, want.open, weekly.Window.OpenFor(now, 0), "open at %s", now)
		assert.Equal(t, want.mayStart, weekly.Window.OpenFor(now, timeout), "time for a replacement at %s", now)
	}
	assert.Equal(t, "Tue 2026-03-31 20:00 UTC", weekly.Window.NextOpening(tuesday.Add(26*time.Hour)))

	short := settingsWith("-window", "0 3 * * *", "-window-duration", "10m").Window
	elsewhere := tuesday.In(time.FixedZone("east", 5*3600))
	assert.True(t, short.OpenFor(elsewhere.Add(3*time.Hour+4*time.Minute), timeout),
		"a short window offers its first half, in UTC")
	assert.False(t, short.OpenFor(elsewhere.Add(3*time.Hour+6*time.Minute), timeout))
	assert.True(t, settingsWith().Window.OpenFor(tuesday, timeout))
}
