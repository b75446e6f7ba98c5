package evaluator

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
)

// maxCachedSource is small because a syntax tree is many times its source.
const maxCachedSource = 32 << 10

// templateCache keeps the latest template, and earlier ones while they are small.
type templateCache struct {
	parsed map[string]ast.Node
	size   int
}

func (c *templateCache) parse(template string) (node ast.Node, err error) {
	// Unlike evaluation, Jsonnet's parser does not recover from its own panics.
	defer func() {
		if recover() != nil {
			err = errors.New("the parser crashed")
		}
	}()
	if node, ok := c.parsed[template]; ok {
		return node, nil
	}
	if c.parsed == nil || c.size+len(template) > maxCachedSource {
		*c = templateCache{parsed: map[string]ast.Node{}}
	}
	node, err = jsonnet.SnippetToAST("", template)
	if err != nil {
		return nil, err
	}
	c.parsed[template] = node
	c.size += len(template)
	return node, nil
}

// refusingImporter serves import, importstr and importbin alike.
type refusingImporter struct{ asked bool }

func (i *refusingImporter) Import(_, _ string) (jsonnet.Contents, string, error) {
	i.asked = true
	return jsonnet.Contents{}, "", errors.New("imports are not allowed")
}

func evaluate(templates *templateCache, request Request) Response {
	node, err := templates.parse(request.Template)
	if err != nil {
		var located interface{ Loc() ast.LocationRange }
		if errors.As(err, &located) {
			return faultAt(Syntax, located.Loc())
		}
		return Response{Fault: Syntax}
	}

	importer := &refusingImporter{}
	vm := jsonnet.MakeVM()
	vm.MaxStack = MaxCallDepth
	vm.Importer(importer)
	vm.SetTraceOut(io.Discard)
	vm.ExtCode("context", request.Context)
	output, err := vm.Evaluate(node)
	if err != nil {
		return runtimeFault(err, importer.asked)
	}

	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(output)); err != nil {
		return Response{Fault: Runtime}
	}
	if compact.Len() > MaxOutput {
		return Response{Fault: TooMuchOutput}
	}
	return Response{Output: compact.String()}
}

func runtimeFault(err error, imported bool) Response {
	var failure jsonnet.RuntimeError
	if !errors.As(err, &failure) {
		return Response{Fault: Runtime}
	}
	fault := Runtime
	switch {
	case imported:
		fault = Import
	case failure.Msg == "max stack frames exceeded.":
		fault = TooDeep
	}
	// The innermost frame in the template, which is the only source without a name.
	for _, frame := range slices.Backward(failure.StackTrace) {
		if frame.Loc.IsSet() && frame.Loc.File != nil && frame.Loc.File.DiagnosticFileName == "" {
			return faultAt(fault, frame.Loc)
		}
	}
	return Response{Fault: fault}
}

func faultAt(fault Fault, place ast.LocationRange) Response {
	return Response{Fault: fault, Line: place.Begin.Line, Column: place.Begin.Column}
}
