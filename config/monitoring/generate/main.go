// Command generate writes the generated files of config/monitoring. Run it in that directory.
package main

import (
	"log"
	"os"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
)

func main() {
	files, err := monitoring.Generated()
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
