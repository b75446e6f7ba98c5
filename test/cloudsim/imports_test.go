package cloudsim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const imageURL = "https://images.invalid/coreos.raw"

func (f fixture) importImage() answer {
	return f.want(201, "POST custom-images/import", object{
		"name": "next", "slug": "next", "url": imageURL,
		"zones": []string{"lpg1"}, "user_data_handling": "pass-through",
	})
}

func TestAnImageExistsOnceItsImportHasEnded(t *testing.T) {
	f := start(t, cloudsim.Options{ImportTime: time.Minute})
	started := f.importImage()
	assert.Equal(t, "in_progress", started.at("status"))
	f.clock.Step(time.Minute - time.Second)
	assert.Equal(t, "in_progress", f.get("custom-images/import").at("0.status"))
	f.want(404, "GET custom-images/"+started.uuid(), nil)
	f.want(404, "POST servers", serverRequest(object{"image": "custom:next"}))

	f.clock.Step(time.Second)
	assert.Equal(t, "success", f.get("custom-images/import/"+started.uuid()).at("status"))
	f.create(object{"image": "custom:next"})
}

func TestAFailedImportLeavesNoImageAndIsListedForAWeek(t *testing.T) {
	f := start(t, cloudsim.Options{ImportTime: time.Minute})
	id := f.importImage().uuid()
	f.SetImportError(imageURL, "The server answered 403.")
	f.clock.Step(6 * 24 * time.Hour)
	listed := f.get("custom-images/import")
	assert.Equal(t, "failed", listed.at("0.status"))
	assert.Equal(t, "The server answered 403.", listed.at("0.error_message"))
	f.want(404, "GET custom-images/"+id, nil)

	f.SetImportError(imageURL, "")
	f.importImage()
	f.clock.Step(24 * time.Hour)
	listed = f.get("custom-images/import")
	assert.Len(t, listed.at(""), 1)
	assert.Equal(t, "success", listed.at("0.status"))
}
