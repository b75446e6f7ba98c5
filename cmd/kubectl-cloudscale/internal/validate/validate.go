// Package validate checks the Machines and MachineSets in manifests, with no cluster and no cloud.
package validate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Severity says whether a finding fails the check.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one fault.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	// Object is such as MachineSet/worker. It is empty for a document that cannot be read.
	Object     string `json:"object,omitempty"`
	Field      string `json:"field,omitempty"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
}

// Result is what was checked and found.
type Result struct {
	Files       int `json:"files"`
	Machines    int `json:"machines"`
	MachineSets int `json:"machineSets"`
	// Rendered counts the objects whose user data rendered, NotRendered those whose Secret is not among the files.
	Rendered    int       `json:"userDataRendered"`
	NotRendered int       `json:"userDataNotRendered"`
	Errors      int       `json:"errors"`
	Warnings    int       `json:"warnings"`
	Findings    []Finding `json:"findings"`
	LeftOut     []LeftOut `json:"leftOut,omitempty"`
}

// Options say what to check.
type Options struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is that of objects which name none.
	Namespace string
	Progress  *console.Progress
}

type validator struct {
	Result
	namespace string
	renderer  *userdata.Renderer
	// secrets are by name.
	secrets map[string][]*secretFile
	// renders are checked against the limits before the first is made.
	renders                 []func(context.Context) error
	selected, selectedBytes int
}

// Run returns an error only if it could not check: a fault in a file is a finding.
func Run(ctx context.Context, options Options) (Result, error) {
	files, err := expand(options.Paths)
	if err != nil {
		return Result{}, err
	}
	v := &validator{Result: Result{Files: len(files), Findings: []Finding{}}, namespace: options.Namespace, renderer: userdata.NewRenderer()}
	defer v.renderer.Close()
	v.secrets = map[string][]*secretFile{}

	var subjects []document
	empty := true
	for i, path := range files {
		options.Progress.Step("Reading file %d of %d", i+1, len(files))
		name, text, err := readFile(path, options.Stdin)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Result{}, err
		}
		found := split(name, text)
		v.Findings, subjects = append(v.Findings, found.findings...), append(subjects, found.subjects...)
		empty = empty && found.objects+len(found.findings) == 0
		v.addSecrets(found.secrets)
	}
	// A pipe from a generator that failed must not pass a check.
	if empty {
		return Result{}, errors.New("the input holds no object at all")
	}
	for i, d := range subjects {
		options.Progress.Step("Checking object %d of %d", i+1, len(subjects))
		if err := cmp.Or(v.check(d), ctx.Err()); err != nil {
			return Result{}, err
		}
	}
	for i, render := range v.renders {
		options.Progress.Step("Rendering user data %d of %d", i+1, len(v.renders))
		if err := render(ctx); err != nil {
			return Result{}, err
		}
	}

	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	for _, finding := range v.Findings {
		if finding.Severity == Error {
			v.Errors++
		} else {
			v.Warnings++
		}
	}
	return v.Result, nil
}

// isSubject also takes what was surely meant as a Machine or MachineSet. Cluster API has kinds of the same names.
func (d document) isSubject() bool {
	group, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(d.APIVersion)), "/")
	switch strings.ToLower(strings.TrimSpace(d.Kind)) {
	case "machine", "machineset":
		return strings.Contains(group, "openshift") || !strings.Contains(group, ".")
	case "machinehealthcheck", "controlplanemachineset":
		return false
	}
	// Of two documents that run together the last kind wins, which would hide a Machine in the first.
	_, firstKind := child(d.tree, "kind")
	return group == machinev1.GroupName || firstKind != nil && strings.HasPrefix(firstKind.Value, "Machine") && firstKind.Value != d.Kind
}
