package monitoring

import (
	"embed"
	"io/fs"
	"maps"
	"path/filepath"
)

//go:embed kustomization.yaml base components overlays
var manifests embed.FS

// Render returns this directory's kustomizations and all that they need, by path, with the changes of a settings
// file. That has the form of settings.yaml, and may leave anything out.
func Render(settingsFile []byte) (map[string][]byte, error) {
	s, err := loadSettings(settingsFile)
	if err != nil {
		return nil, err
	}
	files, err := s.generated()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return !filepath.IsLocal(path) })
	return files, fs.WalkDir(manifests, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && files[path] == nil {
			files[path], err = manifests.ReadFile(path)
		}
		return err
	})
}
