// Command schemagen writes schema.json from the types and comments of the package in the working directory.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	// Without references, the schema can be pasted into that of a whole Machine.
	reflector := jsonschema.Reflector{DoNotReference: true, Anonymous: true}
	if err := reflector.AddGoComments(reflect.TypeFor[providerspec.Spec]().PkgPath(), "."); err != nil {
		return err
	}
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	schema := reflector.Reflect(providerspec.Spec{})
	schema.Title = "cloudscale.ch providerSpec"
	schema.Description = "The value of spec.providerSpec.value in a Machine, or in the template of a MachineSet."
	for _, envelope := range []string{"apiVersion", "kind", "metadata"} {
		schema.Properties.Set(envelope, &jsonschema.Schema{Description: "Ignored."})
	}
	encoded, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile("schema.json", append(encoded, '\n'), 0o644)
}
