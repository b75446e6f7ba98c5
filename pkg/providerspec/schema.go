package providerspec

import _ "embed"

//go:generate go run ./internal/schemagen

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of [Spec] in its usual spelling, for editors.
// [Parse] accepts more spellings, and knows rules that a schema cannot state.
func Schema() string { return schema }
