package scenario

import (
	"encoding/json"
	"fmt"

	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// A history holds a playbook as it was compiled, and not its text. So an exported
// scenario that names no file has a snapshot, whose digest stands in for the loader's checks.

func (r *reader) snapshot(d playbook.Data) *playbook.Playbook {
	var digest, compiled string
	r.object(d, `"snapshot"`, into("digest", &digest, r.text), into("compiled", &compiled, r.text))
	book := new(playbook.Playbook)
	if tool.Digest(compiled) != digest {
		r.report(d.Mistake("value", `a snapshot cannot be edited; give "file", the playbook's path, in its place`))
	} else if err := json.Unmarshal([]byte(compiled), book); err != nil {
		r.report(d.Mistake("value", "this build cannot read the snapshot: "+err.Error()))
	}
	return book
}

func snapshotOf(book *playbook.Playbook) *lang.Dict {
	compiled := printer.EscapeJSON(string(lang.AppendJSON(nil, valueOf(book))))
	return lang.NewDict().Set("digest", tool.Digest(compiled)).Set("compiled", compiled)
}

// rewritten returns a copy of a playbook in which f has replaced each text.
func rewritten(book *playbook.Playbook, f func(string) string) (*playbook.Playbook, error) {
	copied := new(playbook.Playbook)
	if err := json.Unmarshal(lang.AppendJSON(nil, mapText(valueOf(book), f)), copied); err != nil {
		return nil, fmt.Errorf("copy the playbook: %w", err)
	}
	return copied, nil
}

// valueOf gives the JSON value of something that a history has held, and that therefore has one.
func valueOf[T any](v T) lang.Value {
	data, _ := json.Marshal(v)
	value, _ := lang.ParseJSON(data)
	return value
}
