package evaluator

import (
	"errors"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
	"github.com/google/go-jsonnet/astgen"
	"github.com/google/go-jsonnet/toolutils"
)

// literalRun takes all the text up to the next % in one step. The function
// only declares the variables that are in scope where its body is put.
const literalRun = `function(parse_codes, str, i, out, cur)
  local run = std.splitLimit(std.substr(str, i, std.length(str) - i), '%', 1)[0];
  parse_codes(str, i + std.length(run), out, cur + run) tailstrict`

// flattenFormat lets std.format, and so the % operator, take long strings.
//
// The standard library scans a format string with one tail call per character,
// and each costs some 7 KiB of Go stack: a shell script of 1,100 characters
// would exceed the limit. This changes that one step, in this process only,
// and none of the results.
//
// No library call does this: go-jsonnet has no native std.format, and % cannot
// be pointed at another function. A larger stack would not do either, as the
// whole of MaxMemory would last for 3,500 characters.
func flattenFormat() error {
	replacement, err := jsonnet.SnippetToAST("<std>", literalRun)
	if err != nil {
		return err
	}
	for _, field := range astgen.StdAst.Fields {
		if name, ok := field.Name.(*ast.LiteralString); ok && name.Value == "format" {
			if step := findCharacterStep(field.Body); step != nil {
				step.BranchFalse = replacement.(*ast.Function).Body
				return nil
			}
		}
	}
	return errors.New("std.format has changed")
}

// findCharacterStep returns the condition whose else is a call of parse_codes.
func findCharacterStep(node ast.Node) *ast.Conditional {
	if step, ok := node.(*ast.Conditional); ok {
		if call, ok := step.BranchFalse.(*ast.Apply); ok {
			if target, ok := call.Target.(*ast.Var); ok && target.Id == "parse_codes" {
				return step
			}
		}
	}
	for _, child := range toolutils.Children(node) {
		if step := findCharacterStep(child); step != nil {
			return step
		}
	}
	return nil
}
