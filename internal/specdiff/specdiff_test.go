package specdiff_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const (
	network   = "aaaaaaaa-0000-4000-8000-000000000001"
	subnet    = "aaaaaaaa-0000-4000-8000-000000000002"
	managed   = "aaaaaaaa-0000-4000-8000-000000000003"
	terraform = "aaaaaaaa-0000-4000-8000-000000000004"
	rhcos     = "aaaaaaaa-0000-4000-8000-000000000005"
	rhcosNext = "aaaaaaaa-0000-4000-8000-000000000006"
	flatcar   = "aaaaaaaa-0000-4000-8000-000000000007"
)

type object = map[string]any

func specWith(t *testing.T, changes object) machinev1.MachineSpec {
	t.Helper()
	spec := object{
		"flavor": "plus-16-4", "image": "custom:rhcos", "zone": "lpg1", "rootVolumeSizeGB": 100, "antiAffinityKey": "infra",
		"interfaces": []object{{"addresses": []object{{"subnetUUID": subnet}}}},
	}
	maps.Copy(spec, changes)
	raw, err := json.Marshal(spec)
	require.NoError(t, err)
	return machinev1.MachineSpec{ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Raw: raw}}}
}

func cloudInSync() specdiff.Cloud {
	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	before, after := created.Add(-time.Hour), created.Add(time.Hour)
	return specdiff.Cloud{
		Server: &cloud.Server{
			Status: cloud.StatusRunning, Flavor: cloud.ServerFlavor{Slug: "plus-16-4"}, Image: cloud.Slug{Slug: "custom:rhcos"},
			Zone: cloud.Slug{Slug: "lpg1"}, Volumes: []cloud.ServerVolume{{SizeGB: 100}, {SizeGB: 500}}, ServerGroups: []cloud.Ref{{UUID: managed}},
			Interfaces: []cloud.Interface{{
				Type: "private", Network: cloud.Ref{UUID: network}, Addresses: []cloud.Address{{Address: "10.0.0.5", Subnet: cloud.Ref{UUID: subnet}}},
			}},
			CreatedAt: created,
		},
		Groups: map[string]*cloud.ServerGroup{managed: {Tags: cloud.Tags{machines.GroupTag: "infra"}}, terraform: {}},
		CustomImages: map[string]*cloud.CustomImage{
			rhcos: {Slug: "rhcos", CreatedAt: before}, rhcosNext: {Slug: "rhcos", CreatedAt: after},
			flatcar: {Slug: "flatcar", CreatedAt: before},
		},
	}
}

func TestCompare(t *testing.T) {
	byTerraform := func(c *specdiff.Cloud) {
		c.Server.Image.Slug, c.Server.Volumes[0].SizeGB, c.Server.ServerGroups[0].UUID = "custom:old", 128, terraform
	}
	resized := func(c *specdiff.Cloud) { c.Server.Flavor.Slug = "plus-32-8" }
	grown := func(c *specdiff.Cloud) { c.Server.Volumes[0].SizeGB = 150 }
	renamed := func(c *specdiff.Cloud) { c.CustomImages[rhcos].Slug = "renamed" }
	public := func(addresses ...string) func(*specdiff.Cloud) {
		return func(c *specdiff.Cloud) {
			c.Server.Interfaces = []cloud.Interface{{Type: "public"}}
			for _, address := range addresses {
				c.Server.Interfaces[0].Addresses = append(c.Server.Interfaces[0].Addresses, cloud.Address{Address: address})
			}
		}
	}
	for name, test := range map[string]struct {
		both, template, machine object
		cloud                   func(*specdiff.Cloud)
		adopted, unseen         bool
		// Each is a list of fields.
		fromTemplate, fromServer, outdated string
	}{
		"in sync":                      {},
		"a field that is not compared": {template: object{"sshKeys": []string{"ssh-ed25519 AAAA"}}},
		"another spelling of the same": {template: object{"interfaces": []object{{"Type": "Private", "addresses": []object{{"subnetUuid": strings.ToUpper(subnet)}}}}}},
		"every field edited": {
			template:     object{"flavor": "plus-32-8", "image": "debian-13", "rootVolumeSizeGB": 120, "zone": "rma1", "interfaces": nil, "antiAffinityKey": "other"},
			fromTemplate: "flavor image disk zone interfaces groups", outdated: "flavor image disk zone interfaces groups",
		},
		"edited before there is a server": {
			template: object{"flavor": "plus-32-8"}, cloud: func(c *specdiff.Cloud) { c.Server = nil },
			fromTemplate: "flavor", outdated: "flavor",
		},
		"edited while the server is out of sight": {
			template: object{"flavor": "plus-32-8", "image": "debian-13"}, unseen: true, fromTemplate: "flavor image",
		},
		"a volume grown by hand": {cloud: grown, fromServer: "disk"},
		"a volume grown past the new template": {
			template: object{"rootVolumeSizeGB": 120}, cloud: grown, fromTemplate: "disk", fromServer: "disk",
		},
		"a volume grown too little": {
			template: object{"rootVolumeSizeGB": 200}, cloud: grown,
			fromTemplate: "disk", fromServer: "disk", outdated: "disk",
		},
		"a smaller volume wanted": {template: object{"rootVolumeSizeGB": 50}, fromTemplate: "disk", outdated: "disk"},
		"zone and size dropped":   {template: object{"zone": nil, "rootVolumeSizeGB": nil}, fromTemplate: "disk zone"},
		"zone dropped before there is a server": {
			template: object{"zone": nil}, cloud: func(c *specdiff.Cloud) { c.Server = nil }, fromTemplate: "zone",
		},
		"another key, and no list of groups": {
			template: object{"antiAffinityKey": "other"}, cloud: func(c *specdiff.Cloud) { c.Groups = nil },
			fromTemplate: "groups",
		},
		"adopted with an older image and a larger volume": {
			adopted: true, machine: object{"image": "custom:old", "rootVolumeSizeGB": 128}, cloud: byTerraform,
			fromTemplate: "image disk", fromServer: "groups",
		},
		"a pinned image gets another slug": {both: object{"image": rhcos}, cloud: renamed},
		"the server shows a new slug": {
			cloud: func(c *specdiff.Cloud) { c.Server.Image.Slug = "custom:renamed" }, fromServer: "image",
		},
		"a slug respelt as UUID":        {template: object{"image": rhcos}, fromTemplate: "image"},
		"a UUID respelt as slug":        {machine: object{"image": rhcos}, fromTemplate: "image"},
		"respelt as UUID, then renamed": {template: object{"image": rhcos}, cloud: renamed, fromTemplate: "image"},
		"renamed, then respelt as slug": {
			machine: object{"image": rhcos}, template: object{"image": "custom:renamed"}, cloud: renamed,
			fromTemplate: "image",
		},
		"a newer upload pinned": {
			template: object{"image": rhcosNext}, fromTemplate: "image", outdated: "image",
		},
		"an image of another slug pinned": {
			template: object{"image": flatcar}, fromTemplate: "image", outdated: "image",
		},
		"from a UUID to another slug": {
			machine: object{"image": rhcos}, template: object{"image": "custom:flatcar"},
			fromTemplate: "image", outdated: "image",
		},
		"from a stock image to a UUID": {
			machine: object{"image": "debian-13"}, template: object{"image": rhcos},
			cloud:        func(c *specdiff.Cloud) { c.Server.Image.Slug = "debian-13" },
			fromTemplate: "image", outdated: "image",
		},
		"resized by hand": {cloud: resized, fromServer: "flavor", outdated: "flavor"},
		"resized to the new template": {
			template: object{"flavor": "plus-32-8"}, cloud: resized, fromTemplate: "flavor", fromServer: "flavor",
		},
		"only the Machine edited": {
			machine: object{"flavor": "plus-32-8"}, fromTemplate: "flavor", fromServer: "flavor",
		},
		"template and Machine edited": {both: object{"flavor": "plus-32-8"}, fromServer: "flavor", outdated: "flavor"},
		"adopted":                     {adopted: true, cloud: byTerraform, fromServer: "image disk groups"},
		"adopted, and the template edited": {
			adopted: true, cloud: byTerraform, template: object{"flavor": "plus-32-8"}, fromTemplate: "flavor", fromServer: "image disk groups", outdated: "flavor",
		},
		"left to the cloud":        {both: object{"zone": nil, "rootVolumeSizeGB": nil}},
		"the default spelt out":    {machine: object{"zone": nil}, fromTemplate: "zone"},
		"a wrong template":         {template: object{"rootVolumeSizeGB": "100Gi", "flavor": ""}},
		"an image by UUID":         {both: object{"image": strings.ToUpper(rhcos)}},
		"another image, same slug": {machine: object{"image": rhcos}, template: object{"image": rhcosNext}, fromTemplate: "image", outdated: "image"},
		"no catalogues": {
			both: object{"image": flatcar}, cloud: func(c *specdiff.Cloud) { c.Groups, c.CustomImages = nil, nil },
		},
		"no volume yet": {cloud: func(c *specdiff.Cloud) { c.Server.Volumes = nil }},
		"no interface yet": {cloud: func(c *specdiff.Cloud) {
			c.Server.Interfaces, c.Server.Status = nil, cloud.StatusChanging
		}},
		"the network for its subnet": {
			template: object{"interfaces": []object{{"networkUUID": network}}}, fromTemplate: "interfaces",
		},
		"another fixed address": {both: object{"interfaces": []object{{"addresses": []object{{"subnetUUID": subnet, "address": "10.0.0.6"}}}}}, fromServer: "interfaces", outdated: "interfaces"},
		"no address wanted":     {both: object{"interfaces": []object{{"networkUUID": network, "addresses": []object{}}}}, fromServer: "interfaces", outdated: "interfaces"},
		"public by default":     {machine: object{"interfaces": nil}, template: object{"interfaces": []object{{"type": "Public"}}, "useIPV6": true}, cloud: public("192.0.2.1", "2001:db8::1")},
		"IPv6 turned off":       {both: object{"interfaces": nil}, template: object{"useIPV6": false}, cloud: public("192.0.2.1", "2001:db8::1"), fromTemplate: "interfaces", outdated: "interfaces"},
		"in no group": {
			cloud: func(c *specdiff.Cloud) { c.Server.ServerGroups = nil }, fromServer: "groups", outdated: "groups",
		},
		"the key removed":       {template: object{"antiAffinityKey": nil}, fromTemplate: "groups", outdated: "groups"},
		"a named group missing": {both: object{"serverGroups": []string{terraform}}, fromServer: "groups", outdated: "groups"},
		"named groups in any order": {
			template: object{"serverGroups": []string{terraform, managed}}, machine: object{"serverGroups": []string{managed, terraform}},
			cloud: func(c *specdiff.Cloud) {
				c.Server.ServerGroups = append(c.Server.ServerGroups, cloud.Ref{UUID: terraform})
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			merged := func(own object) object {
				all := object{}
				maps.Copy(all, test.both)
				maps.Copy(all, own)
				return all
			}
			set, machine, known := &machinev1.MachineSet{}, &machinev1.Machine{Spec: specWith(t, merged(test.machine))}, cloudInSync()
			set.Spec.Template.Spec = specWith(t, merged(test.template))
			if !test.adopted {
				machine.GenerateName = "infra-"
			}
			if test.unseen {
				machine.Spec.ProviderID, known.Server = new("cloudscale://"+managed), nil
			}
			if test.cloud != nil {
				test.cloud(&known)
			}

			report := specdiff.Compare(set, machine, known)
			var fromTemplate, fromServer []string
			for _, difference := range report {
				if difference.TemplateDiffers {
					fromTemplate = append(fromTemplate, string(difference.Field))
				}
				if difference.ServerDiffers {
					fromServer = append(fromServer, string(difference.Field))
				}
			}
			assert.Equal(t, test.fromTemplate, strings.Join(fromTemplate, " "), "template against Machine")
			assert.Equal(t, test.fromServer, strings.Join(fromServer, " "), "Machine against server")
			assert.Equal(t, test.outdated, strings.Join(report.Outdated().Fields(), " "), "reasons to replace")
		})
	}
}

func TestReportNamesEveryValue(t *testing.T) {
	set, machine, known := &machinev1.MachineSet{}, &machinev1.Machine{Spec: specWith(t, nil)}, cloudInSync()
	set.Spec.Template.Spec = specWith(t, object{"flavor": "plus-32-8"})
	known.Server.Volumes[0].SizeGB = 128

	assert.Equal(t, "flavor (template plus-32-8, Machine plus-16-4, server plus-16-4); disk (template 100 GiB, Machine 100 GiB, server 128 GiB)",
		specdiff.Compare(set, machine, known).String())
	alone := specdiff.Compare(nil, machine, known)
	assert.Equal(t, "disk (Machine 100 GiB, server 128 GiB)", alone.String())
	assert.Empty(t, alone.Outdated(), "nothing would replace a Machine without a set")
}
