package story_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gomarkdown/markdown"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/story"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

type call struct {
	story.Call
	story story.Story
}

func newCall() *call {
	c := &call{Call: story.Call{Playbook: "shop", Version: "0a1b2c3d", Journal: &journal.Journal{}}}
	c.knows()
	return c
}

func (c *call) knows(secrets ...string) { c.Secrets, c.Mask = secrets, secret.NewSet(secrets...).Text }

func (c *call) after(events ...wire.Event) string {
	for _, e := range events {
		c.Journal.Add(e)
	}
	return c.story.Tell(c.Call)
}

func said(role wire.Role, text string) wire.Event {
	return wire.Event{Type: wire.EventUtterance, Role: role, Text: text}
}

func asked(id string) wire.Event {
	return wire.Event{Type: wire.EventToolCall, Tool: id, Args: []byte(`{"method":"POST","url":"${SHOP}/pay","body":{"amount":5}}`)}
}

func TestACallIsToldWithItsFailuresFirst(t *testing.T) {
	c := newCall()
	reported := said(wire.RoleAssistant, "Hello. What can I get you?")
	reported.SpokeFromVersion = 1
	require.Contains(t, c.after(
		said(wire.RoleAssistant, "Hello."), reported, said(wire.RoleUser, "Tea."),
		wire.Event{Type: wire.EventAdvance, ToCheckpoint: "shop.pay"}, asked("charge"),
	), "⏳ **charge** has no answer yet")

	c.Failures = []wire.Failure{{Message: "ship is down"}}
	require.Equal(t, strings.ReplaceAll(`### What failed

- ❌ ship is down

### A call to shop (version 0a1b2c3d), which ended as left

- 🤖 **Agent:** Hello.
- 🤖 **Agent:** What can I get you?
- 💬 **Caller:** Tea.
- Moved to 'shop.pay'
- ✅ **charge** 201 · asked 'POST /pay {"amount":5}'
- ✅ **charge** 201, a recorded answer
- ❌ **ship** failed: HTTP 503
- ❓ **mail** outcome unknown
- The call ends as 'left'
`, "'", "`"), c.after(
		tool.Result{OK: true, Status: 201}.Event("charge", ""),
		tool.Result{OK: true, Status: 201, Recorded: true}.Event("charge", ""),
		tool.Result{Status: 503, Error: "HTTP 503"}.Event("ship", ""),
		tool.Result{Unknown: true, Error: "outcome unknown"}.Event("mail", ""),
		wire.Event{Type: wire.EventSessionEnd, Outcome: "left"},
	))
}

// The UI's server renders with this library.
func TestWordsStayText(t *testing.T) {
	tags := func(text string) []string {
		c := newCall()
		c.Failures = []wire.Failure{{Message: text}}
		told := c.after(
			said(wire.RoleUser, text), tool.Result{Error: text, Data: lang.JSON{Value: text}}.Event("a", ""),
			wire.Event{Type: wire.EventExternal, Kind: "webhook", Name: text},
		)
		page := strings.NewReplacer("<code>", "", "</code>", "").Replace(string(markdown.ToHTML([]byte(told), nil, nil)))
		return regexp.MustCompile(`<[^>]*>`).FindAllString(page, -1)
	}
	for _, text := range []string{
		"[a](http://b.test) ![a](/b.png) [a][b] [^1]", "<img src=x> <b>a</b> <!-- a", "http://b.test HTTPS://b.test <http://b.test> mailto:a@b.test",
		"a\n# b\n\n- c\n\n    d\n===\r> e", "**Agent:** _a_ ~~b~~ $c$ a | b", "` <b>a</b> `` http://b.test/`<b>a</b>", `\<b>a\ \`, "```\na", `a@b\ <b>a</b>`,
	} {
		require.Equal(t, tags("plain"), tags(text), text)
	}
}

func TestASecretIsMaskedInWordsThatCameBeforeItWasKnown(t *testing.T) {
	const card = "4242424242424242"
	c := newCall()
	c.after(said(wire.RoleUser, "It is "+card), said(wire.RoleUser, strings.Repeat("a", 590)+card))
	c.knows(card)
	require.NotContains(t, c.after(), "4242")
	c.knows()
	require.NotContains(t, c.after(), "4242", "even once the session has forgotten it")
}

func TestALongCallKeepsItsEnd(t *testing.T) {
	c := newCall()
	for i := range 100 {
		c.Failures = append(c.Failures, wire.Failure{Message: strings.Repeat("*", 2000)})
		c.after(said(wire.RoleUser, fmt.Sprint("turn ", i, strings.Repeat(" *", 5000))))
	}
	told := c.after()
	require.Less(t, len(told), 20<<10)
	for _, want := range []string{"turn 99", "Its beginning is left out", "and 95 more"} {
		require.Contains(t, told, want)
	}
}

func TestAnotherJournalIsToldAfresh(t *testing.T) {
	c := newCall()
	c.after(said(wire.RoleUser, "first"))
	c.Journal = &journal.Journal{}
	told := c.after(said(wire.RoleUser, "second"))
	require.Contains(t, told, "second")
	require.NotContains(t, told, "first")
}

// A turn with one tool, late in a long call.
func BenchmarkTurn(b *testing.B) {
	c := newCall()
	c.knows("a-long-secret")
	for b.Loop() {
		c.Journal.Events = nil
		c.after(said(wire.RoleUser, "A table for four on Friday, at half past eight."), asked("hold"))
		c.after(tool.Result{OK: true, Status: 201}.Event("hold", ""), said(wire.RoleAssistant, "May I charge the $40 deposit?"))
	}
}

func TestABackgroundPipelineIsToldWhereItStartsAndEnds(t *testing.T) {
	became := func(kind string) wire.Event {
		return wire.Event{Type: wire.EventBackground, Name: "outage", Kind: kind}
	}
	require.Contains(t, newCall().after(became(wire.BackgroundStarted), said(wire.RoleUser, "Tea"), became(wire.BackgroundFailed)),
		"- 🔀 **outage** starts in the background\n- 💬 **Caller:** Tea\n- 🔀 **outage** has failed in the background\n")
}
