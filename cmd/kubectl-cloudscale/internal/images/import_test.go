package images

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	signature = "9fQ2xWv7Lk%2BZp41mRt8Ac"
	signedURL = "https://ann:pw71@images.invalid/Hq83nZp0Tm/rhcos.qcow2?X-Amz-Signature=" + signature + "&key=zq9x"
)

func (w *world) tryPlan(options ImportOptions) (*Plan, error) {
	options.URL = cmp.Or(options.URL, signedURL)
	request, err := NewRequest(options)
	if err != nil {
		return nil, err
	}
	return w.PlanImport(w.Ctx, request)
}

func (w *world) plan(options ImportOptions) *Plan {
	plan, err := w.tryPlan(options)
	require.NoError(w.T, err)
	return plan
}

func assertNoURL(t *testing.T, shown ...any) {
	t.Helper()
	for _, value := range shown {
		if err, ok := value.(error); ok {
			value = err.Error()
		}
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		assert.NotRegexp(t, "(?i)9fQ2x|Rt8Ac|Hq83n|pw71|zq9x|s3cr3t", string(encoded))
	}
}

func TestImportDefaultsToRHCOSAndToEveryZoneThatUsesTheSlug(t *testing.T) {
	w := newWorld(t)
	w.Project.AddServer(cloudsim.ServerSeed{Name: "sister", Image: "custom:rhcos", Zone: "rma1"})
	plan := w.plan(ImportOptions{URL: "\uFEFF " + signedURL + "\r\n"})
	assert.Empty(t, w.Cloud.Writes())
	assert.Contains(t, plan.Warnings[0], "every token of this project")

	require.NoError(t, w.Import(w.Ctx, plan, time.Hour))
	require.Len(t, w.Cloud.Writes(), 1)
	var sent cloud.ImportRequest
	require.NoError(t, json.Unmarshal(w.Cloud.Writes()[0].Body, &sent))
	assert.Equal(t, cloud.ImportRequest{
		URL: signedURL, Name: plan.Name, Slug: "rhcos", Zones: []string{"lpg1", "rma1"}, SourceFormat: "qcow2",
		UserDataHandling: "pass-through", FirmwareType: "bios", Tags: cloud.Tags{slugTag: "rhcos"},
	}, sent)
	assert.Regexp(t, `^rhcos-\d{8}-\d{6}$`, plan.Name)
	assert.False(t, plan.Failed())
	assert.True(t, w.listed()[plan.Name].WinsSlug)
	assertNoURL(t, plan, w.progress.String())
}

func TestImportKeepsTheFirmwareAndWarnsOfTheRolloutThatItStarts(t *testing.T) {
	w := newWorld(t)
	w.Project.SeedCustomImage(cloudsim.CustomImage{Name: "old", Slug: "rhcos", FirmwareType: "uefi"})
	w.addSet("follower", boots("custom:rhcos"), testbed.Annotate(replacement.ModeAnnotation, "enabled"),
		testbed.Annotate(replacement.ModeAnnotation+"-on-change", "image"))

	plan := w.plan(ImportOptions{Slug: " custom:rhcos "})
	assert.Equal(t, "uefi", plan.Firmware)
	assert.Equal(t, "old", plan.Supersedes.Name)
	require.Len(t, plan.Warnings, 2)
	assert.Contains(t, plan.Warnings[1], "MachineSet follower follows its image")
	assert.Equal(t, "bios", w.plan(ImportOptions{Firmware: " BIOS"}).Firmware)
}

func TestImportRefusesToStrandAZone(t *testing.T) {
	lpg1, rma1 := []string{" LPG1"}, []string{"rma1"}
	inBoth := func(w *world) { w.addImage("old", "rhcos", day) }
	for name, c := range map[string]struct {
		arrange func(*world)
		options ImportOptions
		refusal string
	}{
		"of a set": {func(*world) {}, ImportOptions{Zones: rma1}, "Zone lpg1 would lose custom:rhcos: MachineSet app"},
		"of a Machine": {
			func(w *world) { w.NewMachine("lone", boots("custom:rhcos"), inZone("rma1")) },
			ImportOptions{Zones: lpg1}, "Machine lone uses",
		},
		"of a sister's server, even if told to": {func(w *world) {
			w.Project.AddServer(cloudsim.ServerSeed{Name: "sister", Image: "custom:rhcos", Zone: "rma1"})
		}, ImportOptions{DropZones: rma1}, "server sister uses"},
		"that may be the default": {func(w *world) {
			inBoth(w)
			w.addSet("anywhere", boots("custom:rhcos"), inZone(""))
		}, ImportOptions{Zones: lpg1, DropZones: rma1}, "default zone"},
		"that has the slug now":        {inBoth, ImportOptions{Zones: lpg1}, "--drop-zone rma1"},
		"unless nothing is seen there": {inBoth, ImportOptions{DropZones: rma1}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			plan := w.plan(c.options)
			require.NoError(t, w.Import(w.Ctx, plan, time.Hour))
			if c.refusal == "" {
				assert.Equal(t, []string{"lpg1"}, w.listed()[plan.Name].Zones)
				return
			}
			assert.Contains(t, strings.Join(plan.Refusals, " "), c.refusal)
			assert.True(t, plan.Failed())
			assert.Empty(t, w.Cloud.Writes())
		})
	}
}

func TestAZoneThatComesIntoUseDuringTheQuestionStopsTheImport(t *testing.T) {
	w := newWorld(t)
	plan := w.plan(ImportOptions{})
	w.addSet("late", boots("custom:rhcos"), inZone("rma1"))
	require.NoError(t, w.Import(w.Ctx, plan, time.Hour))
	assert.Contains(t, strings.Join(plan.Refusals, " "), "MachineSet late")
	assert.Empty(t, w.Cloud.Writes())
}

func TestABadImportNamesItsCauseAndNeverTheURL(t *testing.T) {
	w := newWorld(t)
	w.addSet("other", boots("custom:flatcar"))
	for cause, options := range map[string]ImportOptions{
		"http or https URL":               {URL: "./Hq83n.qcow2"},
		"must be a valid":                 {URL: "https://images.invalid/%zz?key=zq9x"},
		"without quotes":                  {URL: `"` + signedURL + `"`},
		"line break":                      {URL: signedURL + "\n" + signedURL},
		"ends in .gz":                     {URL: "https://images.invalid/Hq83n.qcow2.GZ?key=zq9x"},
		"give --format raw":               {URL: "https://images.invalid/Hq83n.raw.xz", AllowCompressed: true},
		"--slug may have":                 {Slug: signedURL},
		"--name must not":                 {Name: signedURL},
		"take zones":                      {Zones: []string{signedURL}},
		"--format must be one of":         {Format: signedURL},
		"flatcar, rhcos; give --slug":     {},
		"no zone uses custom:new yet":     {Slug: "new"},
		`no zone "lpg2", only lpg1, rma1`: {Slug: "new", Zones: []string{"lpg2"}},
	} {
		_, err := w.tryPlan(options)
		require.ErrorContains(t, err, cause)
		assertNoURL(t, err)
	}
	w.plan(ImportOptions{URL: "https://images.invalid/rhcos.qcow2.gz", Slug: "rhcos", AllowCompressed: true})
}

func TestNoEchoOfTheURLIsShown(t *testing.T) {
	const plain = "Expected HTTP 200, got HTTP 403"
	for name, echo := range map[string]string{
		"none":          "",
		"whole":         " for " + signedURL,
		"encoded":       " for " + url.QueryEscape(signedURL),
		"path":          " for /Hq83nZp0Tm/rhcos.qcow2",
		"cut signature": " as " + signature[:12] + "... is wrong",
		"decoded":       " as 9fQ2xWv7Lk+Zp41mRt8Ac is wrong",
		"short values":  " with pw71 and zq9x",
		"redirect":      " from https://mirror.invalid/f?token=s3cr3t",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Cloud.Inject(cloudsim.Fault{
				Route: postImport, Status: http.StatusBadRequest, Body: fmt.Sprintf(`{"url": %q}`, plain+echo),
			}.Once())
			refusal := w.Import(w.Ctx, w.plan(ImportOptions{}), time.Hour)
			require.ErrorContains(t, refusal, "nothing was imported")
			assert.ErrorContains(t, refusal, plain)

			w.Project.SetImportError(signedURL, plain+echo)
			plan := w.plan(ImportOptions{})
			require.NoError(t, w.Import(w.Ctx, plan, time.Hour))
			assert.True(t, plan.Failed())
			assert.Contains(t, plan.Import.Error, plain)

			listing, err := w.List(w.Ctx)
			require.NoError(t, err)
			assert.Equal(t, []Import{*plan.Import}, listing.Projects[0].Imports)
			assertNoURL(t, refusal, plan, listing, w.progress.String())
		})
	}
}

func TestTheImportIsSentOnceWhateverTheAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		fault cloudsim.Fault
		err   string
	}{
		"lost":         {cloudsim.LostReply(), ""},
		"late":         {cloudsim.Fault{EffectDelay: 20 * time.Second}, ""},
		"maintenance":  {cloudsim.Unavailable(), "was not sent again"},
		"throttled":    {cloudsim.TooManyRequests(time.Second), "nothing was imported"},
		"echoed whole": {cloudsim.Fault{EchoRequest: true}, "nothing was imported"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Cloud.Inject(c.fault.On(postImport))
			plan := w.plan(ImportOptions{})
			err := w.Import(w.Ctx, plan, time.Hour)
			assert.Equal(t, 1, w.Cloud.Count(postImport))
			if c.err == "" {
				require.NoError(t, err)
				assert.Equal(t, []string{plan.Name}, w.remaining())
				return
			}
			require.ErrorContains(t, err, c.err)
			assertNoURL(t, err)
		})
	}
}

func TestAStoppedCommandIsResumedWithoutASecondImport(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(w.Ctx)
	defer interrupt()
	w.Cloud.Hook(func(request cloudsim.Request, _ cloudsim.Phase) {
		if request.Route == getImport {
			interrupt()
		}
	})
	began := w.plan(ImportOptions{})
	require.ErrorContains(t, w.Import(ctx, began, time.Hour), "interrupted. It goes on in the cloud")
	require.ErrorContains(t, w.Import(w.Ctx, w.plan(ImportOptions{}), time.Minute), "60s have passed")
	assert.Contains(t, w.plan(ImportOptions{URL: signedURL + "0"}).Warnings[1], "from another URL")

	for _, status := range []int{http.StatusNotFound, http.StatusInternalServerError} {
		w.Cloud.Inject(cloudsim.Fault{Route: getImport, Status: status, Times: 2})
	}
	resumed := w.plan(ImportOptions{})
	require.NoError(t, w.Import(w.Ctx, resumed, time.Hour))
	assert.Equal(t, began.Name, resumed.Name)
	assert.Equal(t, []string{began.Name}, w.remaining())
	assert.Equal(t, 1, w.Cloud.Count(postImport))
}

func TestAnImportThatDoesNotWinItsSlugIsNoSuccess(t *testing.T) {
	w := newWorld(t)
	plan := w.plan(ImportOptions{})
	w.addImage("rival", "rhcos", -time.Second, "lpg1")
	assert.ErrorContains(t, w.Import(w.Ctx, plan, time.Hour), "custom:rhcos does not stand for it")
}
