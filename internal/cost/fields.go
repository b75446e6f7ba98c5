package cost

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// field is a name and its value in a YAML mapping. Values are read from their text, as YAML's own rules would
// take 010 for eight, and errors name their line.
type field struct {
	name  string
	line  int
	value *yaml.Node
}

func (f field) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %.60s: %s", f.line, f.name, fmt.Sprintf(format, args...))
}

// parseDocument returns the fields of YAML or JSON text that have a value, by their names as known spells them.
func parseDocument(text string, known []string) (map[string]field, error) {
	root, err := onlyDocument(text)
	if err != nil || root == nil {
		return nil, err
	}
	entries, err := entriesOf(root)
	if err != nil {
		return nil, err
	}
	fields := map[string]field{}
	for _, entry := range entries {
		i := slices.IndexFunc(known, func(name string) bool { return fold(name) == fold(entry.name) })
		if i < 0 {
			return nil, entry.errorf("unknown field; the fields are %s", strings.Join(known, ", "))
		}
		if !isNull(entry.value) {
			fields[known[i]] = entry
		}
	}
	return fields, nil
}

// onlyDocument is nil for text that holds nothing but comments.
func onlyDocument(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %.200s", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins; remove the ---", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func entriesOf(mapping *yaml.Node) ([]field, error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: expected lines of the form "name: value"`, mapping.Line)
	}
	var entries []field
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		entry := field{name: strings.TrimSpace(pair[0].Value), line: pair[0].Line, value: pair[1]}
		if entry.value.Kind == yaml.AliasNode {
			entry.value = entry.value.Alias
		}
		if line, repeated := lines[fold(entry.name)]; repeated {
			return nil, entry.errorf("already given on line %d", line)
		}
		lines[fold(entry.name)] = entry.line
		entries = append(entries, entry)
	}
	return entries, nil
}

// fold makes memoryGB, memory_gb and MemoryGb one name. Hyphens stay: they tell flex-4-12 from flex-41-2.
func fold(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "") }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// matching returns the value, which must have the form that expected describes.
func (f field) matching(form *regexp.Regexp, expected string) (string, error) {
	if f.value.Kind != yaml.ScalarNode {
		return "", f.errorf("expected %s, not a list or mapping", expected)
	}
	text := strings.TrimSpace(f.value.Value)
	if !form.MatchString(text) {
		return "", f.errorf("expected %s, not %.40q", expected, text)
	}
	return text, nil
}

// number is matching for a form that admits only finite numbers.
func (f field) number(form *regexp.Regexp, expected string) (float64, error) {
	text, err := f.matching(form, expected)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}
