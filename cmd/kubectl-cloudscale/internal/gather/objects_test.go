package gather

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecretsWrittenIntoAProviderSpecAreBlanked(t *testing.T) {
	var spec any
	require.NoError(t, json.Unmarshal([]byte(`{"value": {
		"userData": {"passwd": "a"}, "Token": "b", "tags": {"password": "c"}, "tokenSecret": {"name": "kept"}
	}}`), &spec))

	strip(spec)

	stripped, err := json.Marshal(spec)
	require.NoError(t, err)
	assert.JSONEq(t, `{"value": {
		"userData": "REDACTED", "Token": "REDACTED", "tags": {"password": "REDACTED"}, "tokenSecret": {"name": "kept"}
	}}`, string(stripped))
}
