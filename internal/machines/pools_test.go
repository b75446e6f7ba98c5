package machines_test

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

func TestServesItsPools(t *testing.T) {
	const pool = "618a6cc8-d757-4fab-aa10-d49dc47e667b"
	// The record is stored data, so it is spelt out.
	const joined = `{"pools":["POOL"],"joined":[{"uuid":"POOL","port":443}],"unanswered":["2026-01-02T03:04:05.5Z"],"later":1}`
	for name, test := range map[string]struct {
		pools, record string
		serves        bool
	}{
		"no pools":             {`null`, "", true},
		"not joined":           {`[{"uuid":"POOL","port":443}]`, "", false},
		"only requested":       {`[{"uuid":"POOL","port":443}]`, `{"pools":["POOL"]}`, false},
		"joined":               {`[{"uuid":"POOL","port":443}]`, joined, true},
		"another spelling":     {`[{"UUID":"` + strings.ToUpper(pool) + `","port":443,"monitorPort":443}]`, joined, true},
		"another monitor port": {`[{"uuid":"POOL","port":443,"monitorPort":1936}]`, joined, false},
		"one port of two":      {`[{"uuid":"POOL","port":443},{"uuid":"POOL","port":80}]`, joined, false},
		"a broken spec":        {`"POOL"`, joined, false},
		"a broken record":      {`[{"uuid":"POOL","port":443}]`, joined[:60], false},
	} {
		var machine machinev1.Machine
		machine.Annotations = map[string]string{"machine-api-provider-cloudscale/load-balancer-pools": strings.ReplaceAll(test.record, "POOL", pool)}
		machine.Spec.ProviderSpec.Value = &runtime.RawExtension{
			Raw: []byte(`{"flavor":"flex-8-2","image":"debian-13","loadBalancerPools":` + strings.ReplaceAll(test.pools, "POOL", pool) + `}`),
		}
		assert.Equal(t, test.serves, machines.ServesItsPools(&machine), name)
	}
}

func TestOnlyBothTagsMakeAMemberTheMachines(t *testing.T) {
	id := machines.Identity{Name: "infra", Cluster: "c-one", UID: "1"}
	assert.True(t, id.OwnsMember(id.MemberTags()))
	assert.True(t, id.OwnsMember(id.Tags()), "a member that was handed over has no UID tag")
	assert.False(t, id.OwnsMember(cloud.Tags{machines.NameTag: "infra"}))
	assert.False(t, id.OwnsMember(cloud.Tags{machines.NameTag: "infra", machines.ClusterTag: "c-two"}))
	assert.False(t, id.OwnsMember(cloud.Tags{machines.NameTag: "other", machines.ClusterTag: "c-one", machines.UIDTag: "1"}))
	assert.False(t, machines.Identity{Name: "infra"}.OwnsMember(cloud.Tags{machines.NameTag: "infra"}), "a missing cluster ID matches nothing")
}
