package send

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// schemas holds compiled schemas by their text. New fails only for a size below 1.
var schemas, _ = lru.New[string, *jsonschema.Resolved](1024)

// checkArguments holds a call's arguments to its tool's schema, if it has one.
func checkArguments(call tool.Call) error {
	if len(call.Tool.Schema) == 0 {
		return nil
	}
	schema, err := compileSchema(call.Tool.Schema)
	if err != nil && call.Tool.Type == playbook.MCP {
		return nil // the server enforces its own schema, which may use more than we know
	}
	if err != nil {
		return fmt.Errorf("the tool's schema cannot be used: %w", err)
	}
	return fit(schema, call.Args)
}

func fit(schema *jsonschema.Resolved, given *lang.Dict) error {
	var args any
	if json.Unmarshal(lang.AppendJSON(nil, given.Clone()), &args) != nil {
		return errors.New("the arguments hold a number that is out of range")
	}
	if err := schema.Validate(args); err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %s", mismatch(err))
	}
	return nil
}

func compileSchema(text json.RawMessage) (*jsonschema.Resolved, error) {
	if schema, ok := schemas.Get(string(text)); ok {
		return schema, nil
	}
	root, err := lang.ParseJSON(text)
	if err == nil {
		err = (&refChecker{root: root, open: map[*lang.Dict]bool{}}).walk(root)
	}
	var schema jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		return nil, err
	}
	if !strings.Contains(schema.Schema, "draft-07/schema#") {
		schema.Schema = "" // read any other draft as the latest
	}
	resolved, err := schema.Resolve(nil)
	if err == nil {
		schemas.Add(string(text), resolved)
	}
	return resolved, err
}

// mismatch says where validation failed and on which keyword. The validator's
// own words quote the value, which may be a secret.
func mismatch(err error) string {
	where := "root"
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		where = strings.TrimSuffix(strings.TrimPrefix(err.Error(), "validating "), ": "+inner.Error())
	}
	where = strings.TrimPrefix(strings.ReplaceAll(where, "/properties/", "."), ".")
	text := err.Error()
	keyword, _, _ := strings.Cut(text, ":")
	switch {
	case keyword == "required", strings.HasPrefix(text, "unexpected additional properties"):
		text = strings.TrimPrefix(text, "required: ") // these give only names
	case keyword == "type" && strings.Contains(text, ", want "):
		text = "the type must be " + text[strings.LastIndex(text, ", want ")+len(", want "):]
	default:
		text = fmt.Sprintf("the value breaks the %q rule", keyword)
	}
	if where == "root" {
		return text
	}
	return where + ": " + text
}
