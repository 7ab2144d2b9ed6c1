package fakemodel

import (
	"encoding/json"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// Obey is a script for agents. It reads "desk>till>refund {"order": 1}" as the
// children to hand the rest to, then a tool and its arguments. It repeats a
// tool's result, and any other message, as its answer.
func Obey(req Request) Reply {
	last := req.Messages[len(req.Messages)-1]
	if last.Role == model.RoleTool {
		return Reply{Text: last.Content}
	}
	if child, rest, ok := strings.Cut(last.Content, ">"); ok {
		args, _ := json.Marshal(map[string]string{"message": rest}) // text
		return Reply{Calls: []model.Call{{Name: child, Arguments: args}}}
	}
	if name, args, _ := strings.Cut(last.Content, " "); strings.HasPrefix(args, "{") {
		return Reply{Calls: []model.Call{{Name: name, Arguments: json.RawMessage(args)}}}
	}
	return Reply{Text: last.Content}
}
