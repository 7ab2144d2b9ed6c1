package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/playbook"
)

const goOn = "(Your reply broke off there, and the user has heard that much. Go on from it, without repeating it.)"

// stream names the frame's next question, if the caller may hear the answer as it comes. They may
// not if a hook could still withhold it, or if a secret could be cut in two and so escape its mask.
func (e *Engine) stream(f *frame) string {
	r := e.s.Run
	if !e.version.StreamsAnswers() || len(r.Stack) > 1 || r.BrokeOff ||
		slices.ContainsFunc(e.agents.HooksAt(playbook.OnRunEnd), func(h playbook.Hook) bool { return !h.Warn }) ||
		slices.ContainsFunc(e.secrets().Values(), func(secret string) bool { return plugin.Settled(secret) != "" }) {
		return ""
	}
	return fmt.Sprintf("%d/%d", e.s.Journal.Version, len(f.Messages))
}

// standBy makes good the words that were released, whatever became of their answer. It
// reports whether that broke off, or was asked for again and differs, and so must be continued.
func (e *Engine) standBy(f *frame, answer plugin.Answer, failure error) (brokeOff bool) {
	if answer.Released == "" {
		return false
	}
	e.revisable = false
	if failure == nil && strings.HasPrefix(answer.Response.Text, answer.Released) {
		return false
	}
	said := strings.TrimSpace(answer.Released)
	e.degrade("agent", "%s broke off its answer, and is asked to go on", f.Path)
	e.say(said)
	e.s.Run.BrokeOff = true
	f.Messages = append(f.Messages, model.Message{Role: model.RoleAssistant, Content: said}, model.Message{Role: model.RoleUser, Content: goOn})
	return true
}
