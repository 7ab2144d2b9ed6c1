package playbook_test

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/offstage/offstage/playbook"
)

func TestSchema(t *testing.T) {
	assert.Equal(t, playbook.Schema(), playbook.Schema())
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(playbook.Schema(), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	validate := func(text []byte) error {
		var doc any
		if json.Unmarshal(text, &doc) != nil {
			require.NoError(t, yaml.Unmarshal(text, &doc))
		}
		return resolved.Validate(doc)
	}

	for name, text := range goodPlaybooks(t) {
		assert.NoError(t, validate(text), name)
	}
	for _, text := range []string{
		"persona: no journeys",
		minimal + "middlewares: {refresh_with: t}",
		minimal + "tools: [{id: t, run_onse: true}]",
		minimal + "tools: [{id: t, method: FETCH}]",
		minimal + "tools: [{id: t, timeout: soon}]",
		minimal + "tools: [{url: u}]",
		minimal + "pipelines: [{id: p, steps: [{tool: t, on: {error: j.a}}]}]",
		minimal + "pipelines: [{id: p, steps: [{tool: t, on: {failed: {retry: 11}}}]}]",
		"journeys: {j: {checkpoints: []}}",
		"playbook: [{id: a, done_wehn: x}]",
		"{system_prompt: x, initial_node: a, nodes: [{id: a, name: a, is_finale: true}]}",
	} {
		assert.Error(t, validate([]byte(text)), text)
	}
}
