package main

import (
	"context"
	"encoding/json"
	"errors"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

func useProviderSpec() {
	const written = `{"flavor": "flex-8-2", "image": "debian-13", "baseDomain": "example.net", "rootVolumeSizeGB": 1,
		"interfaces": [{"type": "Public"}]}`
	parsed := providerspec.Parse(&runtime.RawExtension{Raw: []byte(written)})
	equal(parsed.Spec.ServerName("app"), "app.example.net")
	equal(parsed.Spec.Interfaces[0].IsPublic(), true)
	equal(parsed.Sound("flavor"), true)
	equal(parsed.Errors[0].Field, "rootVolumeSizeGB")
	equal(json.Valid([]byte(providerspec.Schema())), true)

	const uuid = "47cec963-fcd2-482f-bdb6-24461b2d47b1"
	equal(providerspec.ProviderID(uuid), "cloudscale://"+uuid)
	read, _ := providerspec.ParseProviderID("cloudscale://" + uuid)
	equal(read, uuid)

	status := providerspec.Status{InstanceID: uuid, Attempt: &providerspec.Attempt{Inherited: true}}
	decoded := must(providerspec.ParseStatus(must(status.Encode())))
	equal(decoded.InstanceID, uuid)
	equal(decoded.Attempt.Inherited, true)
}

func useUserData(ctx context.Context) {
	renderer := userdata.NewRenderer()
	defer renderer.Close()
	input := userdata.Input{Machine: &machinev1.Machine{}, Secret: &corev1.Secret{}}
	input.Machine.Name = "app"

	_, err := renderer.Render(ctx, input)
	refusal, _ := errors.AsType[*userdata.Error](err)
	equal(refusal.Kind, userdata.KindMissingKey)

	input.Secret.Data = map[string][]byte{userdata.Key: []byte("{host: std.extVar('context').machine.metadata.name}")}
	var rendered map[string]string
	check(json.Unmarshal([]byte(must(renderer.Render(ctx, input))), &rendered))
	equal(rendered, map[string]string{"host": "app"})
}
