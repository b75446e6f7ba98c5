// Command render writes the monitoring manifests, with the settings of a file, into a directory.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
)

func main() {
	flags := flag.NewFlagSet("render", flag.ExitOnError)
	settings := flags.String("settings", "", "`file` with your changes to config/monitoring/settings.yaml")
	out := flags.String("out", "", "`directory` to write to; files of the same names are replaced")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	if err := render(*settings, *out, flags.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("Written to %s. To install on OpenShift: oc apply -k %[1]s\n", *out)
}

func render(settingsPath, out string, extra []string) error {
	if settingsPath == "" || out == "" || len(extra) > 0 {
		return errors.New("usage: render -settings FILE -out DIRECTORY")
	}
	settings, err := os.ReadFile(settingsPath)
	if err != nil {
		return err
	}
	files, err := monitoring.Render(settings)
	if err != nil {
		return fmt.Errorf("%s cannot be used, and nothing was written:\n%w", settingsPath, err)
	}
	for path, content := range files {
		path = filepath.Join(out, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
