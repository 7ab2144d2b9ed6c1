package send

import (
	"errors"
	"net/url"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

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
