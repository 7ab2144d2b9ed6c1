package dialog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
)

// replying is byTool with the error that a sender gives a status.
func replying(replies map[string]string) func(tool.Call) tool.Result {
	return func(next tool.Call) tool.Result {
		r := byTool(replies)(next)
		if !r.OK && !r.Unknown {
			r.Error = fmt.Sprint("HTTP ", r.Status)
		}
		return r
	}
}

func (c *call) failures() (messages []string) {
	for _, f := range c.Failures() {
		messages = append(messages, f.Message)
	}
	return messages
}

func TestAFailureGivesTheBackendsReason(t *testing.T) {
	for body, reason := range map[string]string{
		`{"error": "the bank\n is closed"}`:                        ` ("the bank is closed")`,
		`{"error": {"code": "x", "message": "no funds"}}`:          ` ("no funds")`,
		`{"errors": [{"detail": "no such table"}]}`:                ` ("no such table")`,
		`{"message": "bad tok-12345678", "token": "tok-12345678"}`: ` ("bad ***")`,
		`{"message": "` + strings.Repeat("a", 500) + `"}`:          ` ("` + strings.Repeat("a", 160) + `…")`,
		`"<html>Down</html>"`:                                      "",
		`{"error": true}`:                                          "",
	} {
		c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, method: POST, url: 'http://b.test/a'}")
		c.answer = replying(map[string]string{"a": "503" + body})
		c.visit("4A")
		require.Equal(t, []string{"pipeline p stopped at a: HTTP 503" + reason}, c.failures())
	}
}

func TestAnUnknownOutcomeNamesWhatOtherToolsNeedOfItsAnswer(t *testing.T) {
	c := withPipeline(t, "[{tool: a}, {tool: b}]", `
  - {id: a, method: POST, url: "http://b.test/a", store_response_as: held, compensate: undo, slot_updates: {row: place.row, unused: colour}}
  - {id: undo, method: DELETE, url: "http://b.test/a/{{ results.held.data.key }}"}
  - id: b
    method: POST
    url: "http://b.test/b/{{ results.held.data.id }}"
    body: {row: "{{ slots.row }}", note: "{{ results.held.data.note | default('') }}"}`)
	c.answer = byTool(nil)
	c.visit("4A")
	require.Equal(t, []string{"id", "place.row"}, c.Failures()[0].Needs)
}

func TestAFailureBlamesTheRefreshThatFailed(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", `
  - {id: a, method: POST, url: "http://b.test/a"}
  - {id: renew, method: POST, url: "http://b.test/renew", idempotent: true}
middleware: {on_status: 401, refresh_with: renew}`)
	c.answer = replying(map[string]string{"a": "401{}", "renew": `500{"error": "vault sealed"}`})
	c.visit("4A")
	require.Equal(t, []string{
		`pipeline p stopped at a: renew failed with HTTP 500 ("vault sealed"), so the request was not sent again after its status 401`,
	}, c.failures())
}

func TestAFailureSaysThatItsAnswerIsRecorded(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", "\n  - {id: a, method: POST, url: 'http://b.test/a', run_once: true}")
	c.answer = replying(map[string]string{"a": "503{}"})
	c.visit("4A")
	c.visit("4A")
	require.Equal(t, []string{"pipeline p stopped at a: HTTP 503, a recorded answer: the request was not sent again"}, c.failures())
}

func TestAFailedOnEnterWriteIsAFailure(t *testing.T) {
	const book = `
journeys:
  j:
    checkpoints:
      - {id: one, gate: soft, on_enter: [read, write, lost], advance_when: [{when: go, to: j.two}]}
      - {id: two, gate: soft, on_enter: [write]}
tools:
  - {id: read, url: "http://b.test/read"}
  - {id: write, method: POST, url: "http://b.test/write"}
  - {id: lost, method: POST, url: "http://b.test/lost"}`
	const unknown = "lost: outcome unknown: lost; check the backend for whether it happened"
	down := replying(map[string]string{"read": "503{}", "write": "503{}"})

	c := newCall(t, book)
	c.answer = down
	require.Equal(t, []string{"write failed on entering j.one: HTTP 503", unknown}, c.start().failures())
	c.answer = answers(200, "{}")
	c.Apply(says("Go.", wire.Verdict{Advance: "j.two"}))
	require.Equal(t, []string{unknown}, c.failures(), "the same tool has since succeeded")

	old := newCall(t, book)
	old.Engine, old.answer = dialog.Resume(old.book, old, version.First, nil), down
	require.Equal(t, []string{unknown}, old.start().failures())
}
