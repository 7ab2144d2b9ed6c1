package playbook

import (
	"strings"
	"sync"
)

// catalog is what describing a format found: its objects, and where each key belongs.
type catalog struct {
	name    string
	objects map[string]*objectType
	homes   map[string][]string
	root    schema
	// slip is the severity of a misspelt or misplaced key, and unknown that of any other.
	slip, unknown Severity
}

// catalogOf describes a format on first use. slip is the severity of a
// misspelt or misplaced key, and unknown that of any other.
func catalogOf(name string, root shape[*Playbook], slip, unknown Severity) func() *catalog {
	return sync.OnceValue(func() *catalog {
		c := &catalog{name: name, objects: map[string]*objectType{}, homes: map[string][]string{}, slip: slip, unknown: unknown}
		c.root = root.describe(c)
		return c
	})
}

// define describes an object once and returns a reference to it.
func (c *catalog) define(noun string, list func(*fields)) schema {
	if c.objects[noun] == nil {
		t := &objectType{noun: noun, properties: schema{}}
		c.objects[noun] = t
		list(&fields{objectType: t, into: c})
		for _, key := range t.keys {
			c.homes[key] = append(c.homes[key], noun)
		}
	}
	return schema{"$ref": "#/$defs/" + c.definition(noun)}
}

// definition is an object's name in the schema: "full.tool" for "a tool".
func (c *catalog) definition(noun string) string {
	words := strings.Fields(strings.ReplaceAll(noun, `"`, ""))
	return c.name + "." + strings.Join(words[min(1, len(words)-1):], "-")
}
