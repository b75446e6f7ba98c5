// Command names writes the index of the provider's conditions, events, annotations and tags, from the source. It fails
// for a condition, annotation or tag that no page explains.
package main

//go:generate go run . ../..

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	index        = "reference/names.md"
	introduction = `<!-- Generated from the source by "go generate ./hack/names". -->
# Names

Annotations begin with %#q, and tags with %#q.
`
)

// pageOrder puts the pages that define a name before those that only mention it.
var pageOrder = []string{"reference/conditions.md", "guides/*.md", "operate/*.md", "reference/plugin.md"}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: names REPOSITORY")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(root string) error {
	found, err := scan(root)
	if err != nil {
		return err
	}
	docs := filepath.Join(root, "docs")
	pages, err := readPages(docs)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, introduction, annotationPrefix, tagPrefix)
	if err := errors.Join(
		writeByPage(&text, "Conditions", found.conditions, pages),
		writeByPage(&text, "Annotations", found.annotations, pages),
		writeByPage(&text, "Tags", found.tags, pages),
	); err != nil {
		return err
	}
	text.WriteString("\n## Events\n\nWarnings are in bold. A name that ends in … is completed by a state.\n\n")
	for _, source := range slices.Sorted(maps.Keys(found.events)) {
		reasons := slices.SortedFunc(maps.Keys(found.events[source]), func(a, b string) int {
			return cmp.Compare(strings.TrimLeft(a, "*")+a, strings.TrimLeft(b, "*")+b)
		})
		fmt.Fprintf(&text, "- %s: %s\n", source, strings.Join(reasons, ", "))
	}
	return os.WriteFile(filepath.Join(docs, index), []byte(text.String()), 0o644)
}

type page struct{ link, text string }

func readPages(docs string) (pages []page, err error) {
	for _, pattern := range pageOrder {
		names, _ := filepath.Glob(filepath.Join(docs, pattern)) // The patterns are well formed.
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			title, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
			target := filepath.Base(filepath.Dir(name)) + "/" + filepath.Base(name)
			pages = append(pages, page{fmt.Sprintf("[%s](../%s)", title, target), string(text)})
		}
	}
	return pages, nil
}

func writeByPage(text *strings.Builder, title string, names set, pages []page) error {
	fmt.Fprintf(text, "\n## %s\n\n", title)
	left := slices.Sorted(maps.Keys(names))
	for _, p := range pages {
		var here []string
		left = slices.DeleteFunc(left, func(name string) bool {
			explained := strings.Contains(p.text, "`"+name+"`") || strings.Contains(p.text, "`"+name+"=")
			if explained {
				here = append(here, "`"+name+"`")
			}
			return explained
		})
		if len(here) > 0 {
			fmt.Fprintf(text, "- %s: %s\n", p.link, strings.Join(here, ", "))
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("no page explains these %s: %s", strings.ToLower(title), strings.Join(left, ", "))
	}
	return nil
}
