package activities

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/tool"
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

// refChecker refuses a schema that applies itself to the same value for ever.
// The validator would overflow its stack, which no recover can catch.
type refChecker struct {
	root lang.Value
	// open is true for a schema that is being followed, and false once it has been.
	open map[*lang.Dict]bool
}

// walk follows every object in v, as any may be a schema.
func (c *refChecker) walk(v lang.Value) error {
	err := c.follow(v)
	for _, member := range members(v) {
		if err == nil {
			err = c.walk(member)
		}
	}
	return err
}

// follow visits the schemas that v applies to the value it is given.
func (c *refChecker) follow(v lang.Value) error {
	schema, ok := v.(*lang.Dict)
	if open, seen := c.open[schema]; open {
		return errors.New("a $ref leads back to itself")
	} else if seen || !ok {
		return nil
	}
	c.open[schema] = true
	for key, value := range schema.All() {
		var applied []lang.Value
		switch ref, isText := value.(string); {
		case isText && key == "$ref" && (ref == "#" || strings.HasPrefix(ref, "#/")):
			applied = []lang.Value{c.resolve(ref)}
		case isText && (key == "$ref" || key == "$dynamicRef" || key == "$id" && v != c.root):
			return errors.New(`only references of the form "#/..." are followed`)
		case key == "not", key == "if", key == "then", key == "else":
			applied = []lang.Value{value}
		case key == "allOf", key == "anyOf", key == "oneOf", key == "dependentSchemas", key == "dependencies":
			applied = members(value)
		}
		for _, next := range applied {
			if err := c.follow(next); err != nil {
				return err
			}
		}
	}
	c.open[schema] = false
	return nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (c *refChecker) resolve(ref string) lang.Value {
	pointer, _ := url.PathUnescape(ref) // a bad reference is for Resolve to report
	at := c.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		if object, ok := at.(*lang.Dict); ok {
			at, _ = object.Get(pointerEscapes.Replace(step))
		} else {
			at, _ = lang.Lookup(at, step)
		}
	}
	return at
}

// members lists the values in a list or an object.
func members(v lang.Value) []lang.Value {
	values, _ := v.([]lang.Value)
	object, _ := v.(*lang.Dict)
	for _, value := range object.All() {
		values = append(values, value)
	}
	return values
}
