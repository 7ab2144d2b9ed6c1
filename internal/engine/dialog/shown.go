package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// maxShownBytes bounds all the data in the Director's prompt, as maxPickedBytes does each piece.
const maxShownBytes = 16 << 10

// directorResults gives a line for each result. The Director sees the data of the tools that it
// may pick. Where it has tools to give arguments to, it also sees what the caller can be told of,
// and never the rest, which may be what their answers are checked against.
func (e *Engine) directorResults(hasTools bool) (lines []string) {
	room := maxShownBytes
	show := func(v lang.Value) string {
		text := e.shown(v, min(room, maxPickedBytes))
		room -= len(text)
		return text
	}
	told := lang.NewDict()
	if here := e.checkpoint(); hasTools {
		told = lang.Prune(e.speechScope(), slices.Concat(here.Guidance.Reads(), here.SayVerbatim.Reads()))
	}
	var keys []string
	for key := range e.s.Masked.All() {
		keys = append(keys, key)
	}
	for _, key := range slices.Backward(keys) { // the newest has first call on the room
		result := lang.Field[*lang.Dict](e.s.Masked, key)
		line := fmt.Sprintf("%s: ok=%t status=%s", oneLine(key), lang.Field[bool](result, "ok"), jsonText(lang.Field[lang.Value](result, "status")))
		if !e.isPickable(key) {
			result = lang.Field[*lang.Dict](lang.Field[*lang.Dict](told, "results"), key)
		}
		for _, field := range []string{"unknown", "error", "data"} {
			if v := lang.Field[lang.Value](result, field); v != nil {
				line += " " + field + "=" + show(v)
			}
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	for name, v := range lang.Field[*lang.Dict](told, "views").All() {
		if v != nil {
			lines = append(lines, name+": "+show(v))
		}
	}
	return lines
}

// shown prints a value for the Director: masked, on one line, and in about so many bytes.
func (e *Engine) shown(v lang.Value, most int) string {
	text := jsonText(e.secrets().Value(v))
	if len(text) > most {
		return tool.Clip(text, max(most, 16)) + " (cut short)"
	}
	return text
}

// isPickable reports whether a result is that of a tool which some checkpoint offers.
func (e *Engine) isPickable(key string) bool {
	for _, c := range e.book.Checkpoints {
		for _, id := range c.Tools {
			if pickedKey(e.book.Tool(id)) == key {
				return true
			}
		}
		for _, server := range c.MCPs {
			if slices.ContainsFunc(e.s.Listings[server], func(t *playbook.Tool) bool { return pickedKey(t) == key }) {
				return true
			}
		}
	}
	return false
}

// pickedKey is where the result of a tool that the Director picked is stored.
func pickedKey(t *playbook.Tool) string {
	key := cmp.Or(t.StoreAs, t.ID)
	if key == pipelineKey {
		return key + "_tool"
	}
	return key
}

// oneLine keeps what an MCP server wrote from posing as a section.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
