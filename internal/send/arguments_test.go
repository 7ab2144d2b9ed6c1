package send

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

func checked(t *testing.T, kind playbook.ToolType, schema, args string) error {
	call := tool.Call{Tool: &playbook.Tool{Type: kind, Schema: json.RawMessage(schema)}, Args: lang.NewDict()}
	require.NoError(t, json.Unmarshal([]byte(args), call.Args))
	return checkArguments(call)
}

func TestAMismatchNamesNoValue(t *testing.T) {
	const schema = `{"$schema": "http://json-schema.org/draft-04/schema#", "type": "object", "required": ["n"], "additionalProperties": false,
		"$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}},
		"properties": {"n": {"type": "integer", "maximum": 9}, "size": {"enum": ["s", "m"]}, "list": {"$ref": "#/$defs/node"},
			"pin": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": "^[0-9]{4}$"}]}}}`
	require.NoError(t, checked(t, playbook.HTTP, schema, `{"n": 1, "list": {"next": {"next": {}}}}`))
	for args, want := range map[string]string{
		`{}`:                          `missing properties: ["n"]`,
		`{"n": 1, "extra": "hush"}`:   `unexpected additional properties ["extra"]`,
		`{"n": "hush, want hush"}`:    `n: the type must be "integer"`,
		`{"n": 4242}`:                 `n: the value breaks the "maximum" rule`,
		`{"n": 1, "size": "hush: x"}`: `size: the value breaks the "enum" rule`,
		`{"n": 1, "pin": "hush"}`:     `pin: the value breaks the "anyOf" rule`,
	} {
		require.EqualError(t, checked(t, playbook.HTTP, schema, args), "the arguments do not fit the tool's schema: "+want)
	}
}

func TestASchemaThatCannotBeUsed(t *testing.T) {
	for _, schema := range []string{
		`{"$ref": "#"}`,
		`{"properties": {"a": {"$ref": "#/$defs/x"}}, "$defs": {"x": {"anyOf": [{"$ref": "#/$defs/x/anyOf/0"}]}}}`,
		`{"$anchor": "a", "$ref": "#a"}`,
		`{"properties": {"a": {"pattern": "(?=x)"}}}`,
	} {
		require.ErrorContains(t, checked(t, playbook.Function, schema, `{"a": 1}`), "schema cannot be used")
		require.NoError(t, checked(t, playbook.MCP, schema, `{"a": 1}`), "a server checks its own")
	}
}
