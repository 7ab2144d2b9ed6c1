package gateway

import (
	"crypto/rand"
	"slices"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
)

// toolCall asks a platform to run one of its own tools.
type toolCall struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// callFor returns the call that has the platform take an action, or nil if the
// request offers no tool for it. Vapi's names come first, and ElevenLabs' second.
func (req chatRequest) callFor(result talker.Result) []toolCall {
	action := result.Action
	// A platform that reports on such a call has made it.
	if action == nil || len(req.Messages) > 0 && slices.Contains([]wire.Role{"tool", "function"}, req.Messages[len(req.Messages)-1].Role) {
		return nil
	}
	for _, offer := range slices.Concat(lang.Field[[]lang.Value](req.body, "tools"), lang.Field[[]lang.Value](req.body, "functions")) {
		if function := lang.Field[*lang.Dict](offer, "function"); function != nil {
			offer = function
		}
		name, args := lang.Field[string](offer, "name"), lang.NewDict()
		switch transfer := action.Kind == wire.ActionTransfer; {
		case name == "endCall" && !transfer:
		case name == "end_call" && !transfer:
			args.Set("reason", "The call is complete.")
		case name == "transferCall" && transfer:
			setDestination(args, offer, "destination", action.To)
		case name == "transfer_to_number" && transfer:
			setDestination(args, offer, "transfer_number", action.To)
			// The caller has heard the last words, and hears client_message while they wait.
			args.Set("reason", "The playbook hands the call over.").Set("client_message", result.WhileTransferring).Set("agent_message", action.Summary)
		default:
			continue
		}
		call := toolCall{ID: "call_" + rand.Text(), Type: "function"}
		call.Function.Name, call.Function.Arguments = name, string(lang.AppendJSON(nil, args))
		return []toolCall{call}
	}
	return nil
}

// setDestination falls back on the one destination that the tool allows, if it lists just one.
func setDestination(args *lang.Dict, offer lang.Value, name, to string) {
	allowed, _ := lang.Lookup(offer, "parameters.properties."+name+".enum")
	if only, _ := allowed.([]lang.Value); to == "" && len(only) == 1 {
		to, _ = only[0].(string)
	}
	if to != "" {
		args.Set(name, to)
	}
}
