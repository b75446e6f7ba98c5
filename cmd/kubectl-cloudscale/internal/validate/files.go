package validate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 32 << 20
	stdinPath   = "-"
	stdinName   = "<stdin>"
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json"}
	// YAML takes a lone CR for a line's end, but the splitter of documents does not.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// expand replaces each folder by the manifests in and below it, and names no file twice.
func expand(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	add := func(file string) {
		if file = filepath.Clean(file); !seen[file] {
			files, seen[file] = append(files, file), true
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == stdinPath || err == nil && !info.IsDir() {
			add(path)
			continue
		} else if err != nil {
			return nil, err
		}
		// The separator makes the walk enter a folder that is itself a link.
		root := path + string(filepath.Separator)
		err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || file == root:
				return err
			case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return filepath.SkipDir
			case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(file))):
				add(file)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// readFile returns the name to show and the text, decoded as kubectl decodes it.
func readFile(path string, stdin io.Reader) (name string, text []byte, err error) {
	name, source := stdinName, stdin
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return path, nil, err
		}
		defer file.Close()
		name, source = path, file
	}
	text, err = io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = errors.New("it is larger than the limit of 32 MiB")
	}
	if err != nil {
		return name, nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return name, []byte(lineEnds.Replace(string(text))), nil
}
