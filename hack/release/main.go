// Command release makes the parts of a release that are not plain archives. Run it in the repository's root.
//
//	release image VERSION OS/ARCH...   an OCI archive with one image for each platform
//	release sbom VERSION PROGRAM       a CycloneDX bill of materials of a built program
//	release roots                      Mozilla's root certificates
//
// Each writes to standard output.
package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) > 2 && args[0] == "image":
		return writeImage(os.Stdout, args[1], args[2:])
	case len(args) == 3 && args[0] == "sbom":
		return writeSBOM(os.Stdout, args[1], args[2])
	case len(args) == 1 && args[0] == "roots":
		_, err := os.Stdout.Write(roots())
		return err
	default:
		return errors.New("usage: image VERSION OS/ARCH... | sbom VERSION PROGRAM | roots")
	}
}

// roots are pinned in go.mod. The build machine's own might include a company's proxy.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		// PEM cannot say that a root is trusted only up to a date.
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
