package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const provider = "machine-api-provider-cloudscale"

var schema2 = specs.Versioned{SchemaVersion: 2}

type file struct {
	content    []byte
	executable bool
}

// tree holds files by their path.
type tree map[string]file

// writeTar gives every entry the same owner and time, so that the same input gives the same digest.
func (t tree) writeTar(out io.Writer) error {
	headers := map[string]*tar.Header{}
	for name, f := range t {
		headers[name] = &tar.Header{Name: name, Mode: 0o644, Size: int64(len(f.content))}
		if f.executable {
			headers[name].Mode = 0o755
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			headers[folder] = &tar.Header{Name: folder + "/", Mode: 0o755, Typeflag: tar.TypeDir}
		}
	}
	archive := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := archive.WriteHeader(headers[name]); err != nil {
			return err
		}
		if _, err := archive.Write(t[name].content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (t tree) addBlob(mediaType string, content []byte) oci.Descriptor {
	sum := digest.FromBytes(content)
	t[path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded())] = file{content: content}
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(content))}
}

func encode[T oci.Index | oci.Manifest | oci.Image | oci.ImageLayout](document T) []byte {
	text, _ := json.Marshal(document) //nolint:errchkjson // These always encode.
	return text
}

func writeImage(out io.Writer, version string, platforms []string) error {
	dockerfile, err := os.ReadFile("Dockerfile")
	if err != nil {
		return err
	}
	last, err := parseStage(string(dockerfile), version)
	if err != nil {
		return err
	}
	layout, images := tree{}, oci.Index{Versioned: schema2, MediaType: oci.MediaTypeImageIndex}
	for _, name := range platforms {
		var platform oci.Platform
		if platform.OS, platform.Architecture, _ = strings.Cut(name, "/"); platform.OS != "linux" {
			return fmt.Errorf("the provider runs on Linux only, not on %q", name)
		}
		root, err := rootFileSystem(last, version, platform)
		if err != nil {
			return err
		}
		manifest, err := layout.addImage(root, oci.Image{Platform: platform, Config: last.config})
		if err != nil {
			return err
		}
		images.Manifests = append(images.Manifests, manifest)
	}
	tagged := layout.addBlob(oci.MediaTypeImageIndex, encode(images))
	tagged.Annotations = map[string]string{oci.AnnotationRefName: version}
	index := oci.Index{Versioned: schema2, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{tagged}}
	layout[oci.ImageIndexFile] = file{content: encode(index)}
	layout[oci.ImageLayoutFile] = file{content: encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})}
	return layout.writeTar(out)
}

func (t tree) addImage(root tree, image oci.Image) (oci.Descriptor, error) {
	var layer bytes.Buffer
	compressed, plain := gzip.NewWriter(&layer), digest.Canonical.Digester()
	if err := errors.Join(root.writeTar(io.MultiWriter(compressed, plain.Hash())), compressed.Close()); err != nil {
		return oci.Descriptor{}, err
	}
	image.RootFS = oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{plain.Digest()}}
	manifest := t.addBlob(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: schema2, MediaType: oci.MediaTypeImageManifest,
		Config: t.addBlob(oci.MediaTypeImageConfig, encode(image)),
		Layers: []oci.Descriptor{t.addBlob(oci.MediaTypeImageLayerGzip, layer.Bytes())},
	}))
	manifest.Platform = &image.Platform
	return manifest, nil
}

// rootFileSystem does the work of the Dockerfile's build stage, and then makes the last stage's copies.
func rootFileSystem(last stage, version string, platform oci.Platform) (tree, error) {
	// A program that is there already is not linked again.
	built := filepath.Join("bin", "image", platform.Architecture)
	build := exec.Command("hack/build.sh", version, built, "./cmd/"+provider)
	build.Env, build.Stderr = append(os.Environ(), "GOOS="+platform.OS, "GOARCH="+platform.Architecture), os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for %s: %w", platform.Architecture, err)
	}
	if err := os.WriteFile(filepath.Join(built, "ca-certificates.crt"), roots(), 0o644); err != nil {
		return nil, err
	}
	root := tree{}
	for _, c := range last.copies {
		source := c.source
		if c.built {
			source = filepath.Join(built, source)
		}
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		root[strings.TrimPrefix(c.target, "/")] = file{content, c.source == provider}
	}
	return root, nil
}
