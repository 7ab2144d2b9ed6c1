package provider

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
)

// These stand in for a user who has not spoken. Claude and Gemini refuse
// a conversation that does not start with one, or that leaves them no turn.
const (
	openingTurn = "(The conversation begins.)"
	goOnTurn    = "(Go on.)"
)

// normalize rewrites messages into the shape that every server takes: no blank
// turns, no system turns, and the user's turn first and, unless a tool's is, last.
func normalize(messages []model.Message) []model.Message {
	out := make([]model.Message, 0, len(messages)+2)
	for _, m := range messages {
		if strings.TrimSpace(m.Content) == "" {
			m.Content = ""
		}
		switch {
		case m.Role == model.RoleTool && m.Content == "":
			m.Content = "(no output)"
		case m.Content == "" && len(m.Calls) == 0:
			continue
		case m.Role == model.RoleSystem:
			continue
		}
		// Many chat templates demand that speakers alternate.
		if last := len(out) - 1; last >= 0 && out[last].Role == m.Role && m.Role != model.RoleTool && len(out[last].Calls) == 0 {
			out[last].Content = strings.TrimSpace(out[last].Content + "\n" + m.Content)
			out[last].Calls = m.Calls
			continue
		}
		out = append(out, m)
	}
	if len(out) == 0 || out[0].Role != model.RoleUser {
		out = slices.Insert(out, 0, model.Message{Role: model.RoleUser, Content: openingTurn})
	}
	if out[len(out)-1].Role == model.RoleAssistant {
		out = append(out, model.Message{Role: model.RoleUser, Content: goOnTurn})
	}
	return out
}

// systemPrompt is req.System followed by the conversation's system turns. Most
// models refuse those in place, and in a user's turn the user could forge them.
func systemPrompt(req model.Request) string {
	parts := []string{req.System}
	for _, m := range req.Messages {
		if m.Role == model.RoleSystem {
			parts = append(parts, m.Content)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}
