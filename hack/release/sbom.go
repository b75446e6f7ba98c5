package main

import (
	"debug/buildinfo"
	"io"
	"net/url"
	"os"
	"path"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/opencontainers/go-digest"
)

// writeSBOM lists the modules that the linker put into the program, and the settings that it was built with.
func writeSBOM(out io.Writer, version, program string) error {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	application := module(info.Main.Path, version)
	application.Type, application.Name = cdx.ComponentTypeApplication, path.Base(info.Path)
	application.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: digest.FromBytes(content).Encoded()}}
	var settings []cdx.Property
	for _, setting := range info.Settings {
		settings = append(settings, cdx.Property{Name: "go:build:" + setting.Key, Value: setting.Value})
	}
	application.Properties = &settings

	libraries := []cdx.Component{module("stdlib", strings.TrimPrefix(info.GoVersion, "go"))}
	for _, dependency := range info.Deps {
		if dependency.Replace != nil {
			dependency = dependency.Replace
		}
		libraries = append(libraries, module(dependency.Path, dependency.Version))
	}
	document := cdx.NewBOM()
	document.Metadata, document.Components = &cdx.Metadata{Component: &application}, &libraries
	return cdx.NewBOMEncoder(out, cdx.BOMFileFormatJSON).SetPretty(true).Encode(document)
}

func module(name, version string) cdx.Component {
	purl := "pkg:golang/" + name + "@" + url.QueryEscape(version)
	return cdx.Component{Type: cdx.ComponentTypeLibrary, BOMRef: purl, PackageURL: purl, Name: name, Version: version}
}
