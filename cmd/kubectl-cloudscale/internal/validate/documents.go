package validate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	yamlv3 "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value, or one item of a List.
type document struct {
	file string
	// json is what kubectl would send.
	json []byte
	// tree only tells on which line a field is, counted from firstLine. It may be nil.
	tree      *yamlv3.Node
	firstLine int

	header
}

// header is read in any key case, so that a Machine with "Kind:" is faulted and not skipped.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
	// SOPS is in a file whose values are encrypted.
	SOPS json.RawMessage `json:"sops"`
}

// split returns a file's Machines, MachineSets and Secrets, a finding for each document that cannot be read, and
// how many objects there are in all.
//
// Like kubectl it tries JSON first, since JSON values in a row are not YAML. It cannot use kubectl's
// YAMLOrJSONDecoder, which does not tell on which line a document starts or keep its repeated keys.
func split(file string, text []byte) contents {
	if all, isJSON := splitJSON(file, text); isJSON {
		return all
	}
	var all contents
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			all.add(nil, []Finding{{
				Severity: Error, File: file, Line: line,
				Message:    "this document ends in a line with text after ---, so the rest of the file was not read",
				Suggestion: "put --- on a line of its own",
			}})
			return all
		}
		all.add(readYAML(file, line, chunk))
		line += bytes.Count(chunk, []byte("\n")) + 1
	}
}

// contents holds only what is checked, so that other objects cost no memory once they are read.
type contents struct {
	subjects, secrets []document
	findings          []Finding
	objects           int
}

func (c *contents) add(documents []document, findings []Finding) {
	c.findings, c.objects = append(c.findings, findings...), c.objects+len(documents)
	for _, d := range documents {
		if d.isSubject() {
			c.subjects = append(c.subjects, d)
		} else if d.Kind == "Secret" {
			c.secrets = append(c.secrets, d)
		}
	}
}

func pastLimit(file string, line int, limit error) []Finding {
	return []Finding{{
		Severity: Error, File: file, Line: line, Message: "this document was not checked: " + limit.Error(),
		Suggestion: "split it, or leave it out if it holds no Machine or MachineSet",
	}}
}

// readYAML reads the text between two --- lines.
func readYAML(file string, firstLine int, text []byte) ([]document, []Finding) {
	fault := func(message, suggestion string) []Finding {
		return []Finding{{Severity: Error, File: file, Line: firstLine, Message: message, Suggestion: suggestion}}
	}
	if err := checkLength(text); err != nil {
		return nil, pastLimit(file, firstLine, err)
	}
	tree, hasMore := parseTree(text)
	if err := checkExpansion(tree); err != nil {
		return nil, pastLimit(file, firstLine, err)
	}
	converted, err := yaml.YAMLToJSON(text)
	switch {
	case err != nil:
		return nil, []Finding{syntaxFinding(file, firstLine, text, err)}
	case converted[0] == '"' && bytes.Contains(converted, []byte(machinev1.GroupVersion.String())):
		// To YAML, compact JSON below a line of other text is one long string.
		return nil, fault("this document reads as text, and not as an object",
			"remove what comes before the first {; JSON has no comments")
	}
	var documents []document
	if string(converted) != "null" {
		documents = document{file: file, json: converted, tree: tree, firstLine: firstLine}.flatten()
	}
	if hasMore {
		return documents, fault("more text follows the object that starts here, and was not checked",
			"put a line with --- between objects, and start all top-level keys in the same column")
	}
	return documents, nil
}

// splitJSON reads one JSON value or several in a row, as jq prints them.
func splitJSON(file string, text []byte) (all contents, isJSON bool) {
	stream := json.NewDecoder(bytes.NewReader(text))
	for line, counted := 1, 0; ; {
		var value json.RawMessage
		if err := stream.Decode(&value); err != nil {
			return all, errors.Is(err, io.EOF)
		}
		start := int(stream.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if err := cmp.Or(checkLength(value), checkJSONDepth(value)); err != nil {
			all.add(nil, pastLimit(file, line, err))
			continue
		}
		tree, _ := parseTree(value)
		all.add(document{file: file, json: value, tree: tree, firstLine: line}.flatten(), nil)
	}
}

var parserMessage = regexp.MustCompile(`^yaml: line (\d+): (.*)$`)

// syntaxFinding repeats only the parser's own wording. Its other errors quote the file, which may be a Secret.
func syntaxFinding(file string, firstLine int, text []byte, err error) Finding {
	finding := Finding{
		Severity: Error, File: file, Line: firstLine, Message: "this document is not valid YAML or JSON",
		Suggestion: "save it as UTF-8, render templates first, and quote values that start with { or *",
	}
	if match := parserMessage.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		finding.Line += line - 1
		finding.Message = "not valid YAML or JSON: " + match[2]
		finding.Suggestion = "check indentation, quotes and brackets here and just above; indent with spaces"
	}
	// Pasting from a web page or a chat leaves these, and the parser's words do not point to them.
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); found {
		line := firstLine + bytes.Count(before, []byte("\n"))
		finding.Suggestion += fmt.Sprintf("; line %d has a no-break space, which does not count as a space", line)
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		finding.Suggestion = "remove the ``` lines around it"
	}
	return finding
}

// parseTree also tells whether anything follows the first value, which YAMLToJSON silently drops.
func parseTree(text []byte) (tree *yamlv3.Node, hasMore bool) {
	var first, second yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&first) != nil || len(first.Content) == 0 {
		return nil, false
	}
	return first.Content[0], !errors.Is(decoder.Decode(&second), io.EOF)
}

// flatten returns the document, or its items if it is a List or a bare array.
func (d document) flatten() []document {
	items, trees := []json.RawMessage(nil), d.tree
	if json.Unmarshal(d.json, &items) != nil {
		_ = json.Unmarshal(d.json, &d.header) // What does not fit the header is faulted later, if the object is ours.
		if d.Items == nil {
			return []document{d}
		}
		items = d.Items
		_, trees = child(d.tree, "items")
	}
	var documents []document
	for i, item := range items {
		// The API leaves the kind out of the items of a MachineList.
		inherited := header{APIVersion: d.APIVersion, Kind: strings.TrimSuffix(d.Kind, "List")}
		_, tree := child(trees, strconv.Itoa(i))
		documents = append(documents, document{file: d.file, json: item, tree: tree, firstLine: d.firstLine,
			header: inherited}.flatten()...)
	}
	return documents
}

// child returns the value under a key, in any case, or at an index, and the node on whose line it starts.
func child(node *yamlv3.Node, step string) (start, value *yamlv3.Node) {
	if node == nil {
		return nil, nil
	}
	if index, err := strconv.Atoi(step); node.Kind == yamlv3.SequenceNode && err == nil && index >= 0 &&
		index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	for i := 0; node.Kind == yamlv3.MappingNode && i+1 < len(node.Content); i += 2 {
		if strings.EqualFold(node.Content[i].Value, step) {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

var pathStep = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^.\[\]]+`)

// lineOf returns the line of a field, or of the nearest one around it if it is absent.
func (d document) lineOf(field string) int {
	if d.tree == nil {
		return d.firstLine
	}
	node, line := d.tree, d.tree.Line
	for _, step := range pathStep.FindAllString(field, -1) {
		start, value := child(node, strings.Trim(step, `"`))
		if value == nil {
			break
		}
		node, line = value, start.Line
	}
	return d.firstLine + line - 1
}

// repeatedKey is a key that a mapping has twice. kubectl silently keeps the last.
type repeatedKey struct {
	field       string
	line, first int
}

// repeatedKeys returns the first few. It joins a path only for those, as a long one may lead to very many values.
func (d document) repeatedKeys() (repeated []repeatedKey) {
	const most = 20
	var walk func(node *yamlv3.Node, path []string)
	walk = func(node *yamlv3.Node, path []string) {
		lines := map[string]int{}
		for i, content := range node.Content {
			if node.Kind != yamlv3.MappingNode {
				walk(content, append(path, "["+strconv.Itoa(i)+"]"))
			} else if i%2 == 1 {
				key := node.Content[i-1]
				steps, line := append(path, "."+key.Value), d.firstLine+key.Line-1
				if first, seen := lines[key.Value]; seen && key.Value != "<<" && len(repeated) < most {
					field := strings.TrimPrefix(strings.Join(steps, ""), ".")
					repeated = append(repeated, repeatedKey{field: field, line: line, first: first})
				}
				lines[key.Value] = line
				walk(content, steps)
			}
		}
	}
	if d.tree != nil {
		walk(d.tree, make([]string, 0, maxDepth+1))
	}
	return repeated
}
