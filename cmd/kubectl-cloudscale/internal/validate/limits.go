package validate

import (
	"bytes"
	"encoding/json"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
)

// The limits that docs/reference/plugin.md states.
const (
	maxValues   = 150_000
	maxDepth    = 100
	maxExpanded = 16 << 20
	// maxSelected and maxSelectedBytes bound the Secrets that all templates together are given.
	maxSelected      = 20_000
	maxSelectedBytes = 64 << 20
)

var (
	errTooManyValues = fmt.Errorf("it has more than the limit of %d lines and list items", maxValues)
	errTooDeep       = fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
	errExpands       = fmt.Errorf("its aliases expand it beyond the limit of %d MiB or %d values",
		maxExpanded>>20, 2*maxValues)
	errTooManySelected = fmt.Errorf("the user data selectors take in more than the limit of %d Secrets or %d MiB, "+
		"counted for each Machine and set: check fewer at once", maxSelected, maxSelectedBytes>>20)
)

// checkLength bounds the values in a document before anything is parsed. No more than two begin at each of these.
func checkLength(text []byte) error {
	values := 0
	for _, starter := range []string{"\n", ",", "[", "{", "- - "} {
		values += bytes.Count(text, []byte(starter))
	}
	if values > maxValues {
		return errTooManyValues
	}
	return nil
}

// checkExpansion measures what a document would be with its aliases written out.
func checkExpansion(tree *yamlv3.Node) error {
	var (
		size, values int
		aliased      bool
		walk         func(node *yamlv3.Node, depth int) error
	)
	walk = func(node *yamlv3.Node, depth int) error {
		if node.Alias != nil {
			node, aliased = node.Alias, true
		}
		size, values = size+len(node.Value), values+1
		if depth > maxDepth {
			return errTooDeep
		} else if aliased && (size > maxExpanded || values > 2*maxValues) {
			return errExpands
		}
		for _, child := range node.Content {
			if err := walk(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if tree == nil {
		return nil
	}
	return walk(tree, 0)
}

// checkJSONDepth is for JSON, which YAML's parser may refuse.
func checkJSONDepth(value []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	for depth := 0; depth <= maxDepth; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return nil //nolint:nilerr // It is valid JSON, so this is its end.
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
	return errTooDeep
}
