package projects_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const rotated = "rotated-token-of-our-project"

var public = testbed.Spec(func(spec *providerspec.Spec) { spec.Interfaces = nil })

func prove(b *testbed.Bed, name string) fault.Class {
	machine := b.Machine(name)
	entry, servers := b.Open(machine)
	return fault.ClassOf(projects.NewProver(b.Client, b.Clock, time.Second).Prove(b.Ctx, machine, entry, servers))
}

func fingerprint(b *testbed.Bed, name string) string {
	entry, _ := b.Open(b.Machine(name))
	return entry.Project.Fingerprint()
}

// vanished is a Machine whose server the current token saw, and which is gone.
func vanished(b *testbed.Bed, name, network string, edits ...testbed.Edit) {
	_, server := b.RunningMachine(name, edits...)
	seenWith := fingerprint(b, name)
	b.EditStatus(name, func(stored *providerspec.Status) {
		stored.SeenWith, stored.TokenSecret, stored.Network = seenWith, testbed.TokenSecret, network
	})
	b.Project.DeleteServer(server.UUID)
}

func rotate(b *testbed.Bed) {
	b.Project.AddToken(rotated)
	b.SetToken(rotated)
}

func TestTheTokenThatSawTheServerNeedsNoOtherProof(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", "", public)
	assert.Empty(t, prove(b, "app"))
	rotate(b)
	assert.Equal(t, fault.ProjectUnverified, prove(b, "app"))
}

func TestANewTokenIsProvenByTheServersNetwork(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", cloudsim.ExampleNetworkUUID)
	rotate(b)
	assert.Empty(t, prove(b, "app"))
	b.SetToken(testbed.ForeignToken)
	assert.Equal(t, fault.ProjectUnverified, prove(b, "app"))
}

func TestANetworkThatOnlyTheEditedSpecNamesProvesNothing(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", "")
	rotate(b)
	assert.Equal(t, fault.ProjectUnverified, prove(b, "app"))
}

func TestANewTokenIsProvenByASiblingsServerUnlessItCreatedThatItself(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", "", public)
	b.RunningMachine("sibling", public)
	rotate(b)
	assert.Empty(t, prove(b, "app"))

	createdWith := fingerprint(b, "app")
	b.EditStatus("sibling", func(stored *providerspec.Status) { stored.CreatedWith = createdWith })
	assert.Equal(t, fault.ProjectUnverified, prove(b, "app"))
}

func TestAFirstCreateTrustsAnyTokenOnlyWhileNothingIsOnRecord(t *testing.T) {
	b := testbed.New(t)
	b.NewMachine("new", public)
	b.NewMachine("private")
	b.SetToken(testbed.ForeignToken)
	assert.Empty(t, prove(b, "new"))
	assert.Equal(t, fault.ProjectUnverified, prove(b, "private"))

	b.RunningMachine("sibling", public)
	assert.Equal(t, fault.ProjectUnverified, prove(b, "new"))
}

func TestTheTrustOverrideHoldsForOneTokenOnly(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", "", public)
	rotate(b)
	b.Edit("app", testbed.Annotate(projects.TrustAnnotation, " "+fingerprint(b, "app")+"\n"))
	assert.Empty(t, prove(b, "app"))
	b.SetToken(testbed.ForeignToken)
	assert.Equal(t, fault.ProjectUnverified, prove(b, "app"))
}

func TestAnOutageIsNeitherProofNorAWrongToken(t *testing.T) {
	b := testbed.New(t)
	vanished(b, "app", cloudsim.ExampleNetworkUUID)
	rotate(b)
	b.Cloud.Inject(cloudsim.Fault{Status: 500}.On("GET /v1/networks"))
	assert.Equal(t, fault.CloudUnavailable, prove(b, "app"))
}
