package machines

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

func TestOnlyProofMakesAServerAMachinesOwn(t *testing.T) {
	const uuid = "47cec963-fcd2-482f-bdb6-24461b2d47b1"
	unbound := Identity{Name: "app", Cluster: "c-1", UID: "uid-1"}
	named, recorded := unbound, unbound
	named.Named, recorded.Recorded = uuid, uuid

	for name, test := range map[string]struct {
		tags cloud.Tags
		// Whether it is owned by a Machine that does not know it, has it in its providerID, or has it on record.
		unbound, named, recorded bool
	}{
		"all three tags":                {cloud.Tags{NameTag: "app", ClusterTag: "c-1", UIDTag: "uid-1"}, true, true, true},
		"both identity tags":            {cloud.Tags{NameTag: "app", ClusterTag: "c-1"}, true, true, true},
		"the UID tag alone":             {cloud.Tags{UIDTag: "uid-1"}, true, true, true},
		"an earlier Machine's UID":      {cloud.Tags{NameTag: "app", ClusterTag: "c-1", UIDTag: "uid-0"}, false, true, true},
		"only the Machine's host name":  {nil, false, false, true},
		"the name tag alone":            {cloud.Tags{NameTag: "app"}, false, false, true},
		"the cluster tag alone":         {cloud.Tags{ClusterTag: "c-1"}, false, false, true},
		"empty values":                  {cloud.Tags{NameTag: "", ClusterTag: "", UIDTag: ""}, false, false, true},
		"another Machine":               {cloud.Tags{NameTag: "db", ClusterTag: "c-1"}, false, false, false},
		"another cluster":               {cloud.Tags{NameTag: "app", ClusterTag: "c-2"}, false, false, false},
		"another cluster, with our UID": {cloud.Tags{ClusterTag: "c-2", UIDTag: "uid-1"}, false, false, false},
		"another case":                  {cloud.Tags{NameTag: "App", ClusterTag: "c-1"}, false, false, false},
	} {
		server := &cloud.Server{UUID: uuid, Name: "app", Tags: test.tags}
		assert.Equal(t, []bool{test.unbound, test.named, test.recorded}, []bool{unbound.Owns(server), named.Owns(server), recorded.Owns(server)}, name)
	}
}

func TestEmptyValuesMatchNothing(t *testing.T) {
	for _, id := range []Identity{{}, {Name: "app"}, {Cluster: "c-1"}} {
		assert.False(t, id.Owns(&cloud.Server{UUID: "u", Tags: id.Tags()}), "%+v", id)
	}
}

func TestProviderIDBindsBeforeTheRecord(t *testing.T) {
	const named, recorded = "47cec963-fcd2-482f-bdb6-24461b2d47b1", "5b0c7a52-1111-4e6d-9a30-7c41d2e8f001"
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "uid-1", Labels: map[string]string{machinev1.MachineClusterIDLabel: "c-1"}}}
	assert.Empty(t, IdentityOf(machine).Bound())

	machine.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{"instanceId":"` + recorded + `"}`)}
	machine.Spec.ProviderID = new("aws:///" + named)
	assert.Equal(t, recorded, IdentityOf(machine).Bound())

	machine.Spec.ProviderID = new("cloudscale:///" + named)
	assert.Equal(t, Identity{Name: "app", Cluster: "c-1", UID: "uid-1", Named: named, Recorded: recorded}, IdentityOf(machine))
	assert.Equal(t, named, IdentityOf(machine).Bound())
}

func TestOwnershipTagsAreAStoredFormat(t *testing.T) {
	assert.Equal(t, cloud.Tags{
		"machine-api-provider-cloudscale_appuio_io_name": "app", "machine-api-provider-cloudscale_appuio_io_cluster_id": "c-1",
	}, Identity{Name: "app", Cluster: "c-1", UID: "uid-1"}.Tags())
	assert.Equal(t, "machine-api-provider-cloudscale_uid", UIDTag)
}
