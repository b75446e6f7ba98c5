package main

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	annotationPrefix = "machine-api-provider-cloudscale/"
	tagPrefix        = "machine-api-provider-cloudscale_"
)

type set map[string]bool

// names are those that the source spells out.
type names struct {
	conditions, annotations, tags set
	// events holds the reasons, in Markdown, by the package that emits them.
	events map[string]set
}

func scan(root string) (*names, error) {
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: mode}, "./cmd/...", "./internal/...", "./pkg/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		return nil, errors.Join(errors.New("the source cannot be loaded"), err)
	}
	found := &names{set{}, set{}, set{}, map[string]set{}}
	for _, pkg := range loaded {
		found.addPackage(pkg)
	}
	for _, class := range fault.Classes() {
		if !class.Routine() {
			found.addEvent("actuator", "**"+class.EventReason()+"**")
		}
	}
	return found, nil
}

func (n *names) addPackage(pkg *packages.Package) {
	for _, object := range pkg.TypesInfo.Defs {
		if declared, ok := object.(*types.Const); ok && declared.Val().Kind() == constant.String {
			n.addConstant(declared)
		}
	}
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok {
				n.addCall(pkg, call)
			}
		}
	}
}

func (n *names) addConstant(declared *types.Const) {
	value := constant.StringVal(declared.Val())
	annotation, prefixed := strings.CutPrefix(value, annotationPrefix)
	// Other constants with that prefix are values, or the common start of several keys.
	isKey := strings.HasSuffix(declared.Name(), "Annotation") || strings.HasSuffix(declared.Name(), "Key")
	if strings.HasSuffix(declared.Type().String(), ".ConditionType") {
		n.conditions[value] = true
	} else if prefixed && isKey {
		n.annotations[annotation] = true
	} else if tag, _ := strings.CutPrefix(value, tagPrefix); tag != value && tag != "" {
		n.tags[tag] = true
	}
}

func (n *names) addCall(pkg *packages.Package, call *ast.CallExpr) {
	callee := typeutil.StaticCallee(pkg.TypesInfo, call)
	if callee == nil || callee.Pkg() == nil || !strings.HasSuffix(callee.Pkg().Path(), "/internal/events") {
		return
	}
	emphasis, builds := map[string]string{"Normal": "", "Warning": "**"}[callee.Name()]
	if !builds {
		return
	}
	reason, rest := call.Args[0], ""
	if sum, ok := reason.(*ast.BinaryExpr); ok && pkg.TypesInfo.Types[reason].Value == nil {
		reason, rest = sum.X, "…"
	}
	if value := pkg.TypesInfo.Types[reason].Value; value != nil {
		n.addEvent(pkg.Name, emphasis+constant.StringVal(value)+rest+emphasis)
	}
}

func (n *names) addEvent(source, reason string) {
	if n.events[source] == nil {
		n.events[source] = set{}
	}
	n.events[source][reason] = true
}
