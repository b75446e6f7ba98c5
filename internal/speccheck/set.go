package speccheck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Subject is the part of a MachineSet that a finding is about. Its text is a metric label value.
type Subject string

// The subjects, in the order in which they are checked.
const (
	Spec         Subject = "spec"
	Token        Subject = "token"
	Zone         Subject = "zone"
	Flavor       Subject = "flavor"
	Image        Subject = "image"
	Network      Subject = "network"
	ServerGroups Subject = "server_groups"
	Pools        Subject = "load_balancer_pools"
	UserData     Subject = "user_data"
)

// Finding is one reason why a MachineSet could not make a server.
type Finding struct {
	Subject Subject
	providerspec.Problem
}

// Findings are all such reasons.
type Findings []Finding

// String returns one line that fits into an event, the same for the same findings.
func (findings Findings) String() string {
	var problems providerspec.Problems
	for _, finding := range findings {
		problems = append(problems, finding.Problem)
	}
	return problems.String()
}

// SetChecker checks MachineSets as if each were about to make a Machine, and changes nothing.
// It looks each token up once, so make a new one for each round. It is not for concurrent use.
type SetChecker struct {
	Projects *projects.Registry
	Secrets  *secrets.Store
	Renderer *userdata.Renderer

	tokens map[projects.Source]tokenResult
}

type tokenResult struct {
	project *cloud.Project
	err     error
}

// Exempt says why the provider never makes a server for the set, or nothing.
func Exempt(set *machinev1.MachineSet) string {
	if machines.Deleting(set) {
		return "it is being deleted"
	}
	if sign := machines.ControlPlaneSign(machines.FromTemplate(set)); sign != "" {
		return "its template is control plane: " + sign
	}
	return ""
}

// Check returns all that is wrong with the set. With an error, such as an outage, some checks have no
// result, and the findings of the others still hold. The moment is as for the package's Check.
func (c *SetChecker) Check(ctx context.Context, set *machinev1.MachineSet, moment time.Time) (Findings, error) {
	ofSpec, specErr := c.CheckSpec(ctx, set, moment)
	ofUserData, userDataErr := c.CheckUserData(ctx, set)
	return append(ofSpec, ofUserData...), errors.Join(specErr, userDataErr)
}

// CheckSpec is the part of Check that needs only the validator and the token's shared lists.
func (c *SetChecker) CheckSpec(ctx context.Context, set *machinev1.MachineSet, moment time.Time) (Findings, error) {
	var findings Findings
	machine := machines.FromTemplate(set)
	if machines.ClusterID(machine) == "" {
		findings = append(findings, Finding{Spec, providerspec.Problem{
			Field: "spec.template.metadata.labels", Message: "lacks " + machinev1.MachineClusterIDLabel + ", without which a Machine is ignored",
		}})
	}
	parsed := machines.Spec(machine)
	for _, problem := range parsed.Errors {
		findings = append(findings, Finding{Spec, problem})
	}
	if !parsed.Sound("tokenSecret") {
		return findings, nil
	}
	source, err := projects.SourceOf(machine)
	if err != nil {
		return findings, err
	}

	project, err := c.open(ctx, source)
	if err == nil && project.Access().WritesRefused {
		findings = append(findings, tokenFinding(source, "the cloud refused its last write, so it may be read-only"))
	}
	// What the validator rejects would only be reported a second time.
	if err == nil && len(parsed.Errors) == 0 {
		var checked Result
		checked, err = checkWithPools(ctx, project, parsed.Spec, moment)
		for _, problem := range checked.Problems {
			findings = append(findings, Finding{subjectOf(problem), problem})
		}
	}
	switch fault.ClassOf(err) {
	case fault.SecretMissing:
		return append(findings, Finding{Token, providerspec.Problem{Field: "tokenSecret", Message: err.Error()}}), nil
	case fault.Credentials:
		// The error names the call that was refused, which differs from round to round.
		return append(findings, tokenFinding(source, "it is revoked, or no API token")), nil
	default:
		return findings, err
	}
}

// CachedImage returns the set's custom image, or nil. It goes by what CheckSpec has read, and makes no call.
func (c *SetChecker) CachedImage(set *machinev1.MachineSet) *cloud.CustomImage {
	machine := machines.FromTemplate(set)
	source, err := projects.SourceOf(machine)
	project := c.tokens[source].project
	if err != nil || project == nil {
		return nil
	}
	return bootimage.Resolve(project.CustomImages.AtHand(), machines.Spec(machine).Spec.Image)
}

func tokenFinding(source projects.Source, cause string) Finding {
	return Finding{Token, providerspec.Problem{Field: "tokenSecret", Message: fmt.Sprintf("the token in %s cannot be used: %s", source, cause)}}
}

// open tries the token on the server list, which is read more often than any catalogue.
func (c *SetChecker) open(ctx context.Context, source projects.Source) (*cloud.Project, error) {
	result, known := c.tokens[source]
	if !known {
		result.project, result.err = c.Projects.For(ctx, source)
		if result.err == nil {
			_, result.err = result.project.Servers.Current(ctx)
		}
		if c.tokens == nil {
			c.tokens = map[projects.Source]tokenResult{}
		}
		c.tokens[source] = result
	}
	return result.project, result.err
}

func subjectOf(problem providerspec.Problem) Subject {
	switch field, _, _ := strings.Cut(problem.Field, "["); field {
	case "zone":
		return Zone
	case "flavor":
		return Flavor
	case "image":
		return Image
	case "interfaces":
		return Network
	case "serverGroups":
		return ServerGroups
	case "loadBalancerPools":
		return Pools
	default:
		return Spec
	}
}

// CheckUserData is the part of Check that reads Secrets and renders the template.
func (c *SetChecker) CheckUserData(ctx context.Context, set *machinev1.MachineSet) (Findings, error) {
	machine := machines.FromTemplate(set)
	parsed := machines.Spec(machine)
	if !parsed.Sound("userDataSecret") || !parsed.Sound("userDataSecretSelector") {
		return nil, nil
	}
	// A template may read whatever a real Machine has when its server is made.
	machine.GenerateName, machine.UID, machine.CreationTimestamp = set.Name+"-", types.UID(uuid.Nil.String()), set.CreationTimestamp
	machine.Generation, machine.ResourceVersion, machine.Finalizers = 1, "1", []string{machinev1.MachineFinalizer}
	machine.Status.Phase = new(machinev1.PhaseProvisioning)

	_, err := c.Secrets.RenderUserData(ctx, c.Renderer, machine, parsed.Spec)
	if fault.Is(err, fault.UserData, fault.SecretMissing, fault.InvalidSpec) {
		return Findings{{UserData, providerspec.Problem{Field: "userDataSecret", Message: err.Error()}}}, nil
	}
	return nil, err
}
