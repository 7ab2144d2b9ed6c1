package dialog_test

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// call is an engine with scripted effects. What scenarios can show is tested
// with scenarios; these tests are for the rest.
type call struct {
	*dialog.Engine
	book    *playbook.Playbook
	now     time.Time
	answer  func(tool.Call) tool.Result
	verdict *wire.Verdict // the Director's; nil if it fails
	watch   func(tool.Call, tool.Result)
	calls   []tool.Call
	prompts []model.Request
	slept   []time.Duration
	held    []time.Duration
}

func newCall(t require.TestingT, text string) *call {
	book, diagnostics := playbook.Parse("test.yaml", []byte(text))
	require.NoError(t, diagnostics.Err())
	c := &call{book: book, now: time.Date(2030, 1, 7, 23, 30, 0, 0, time.UTC), answer: answers(200, "{}")}
	c.Engine = dialog.Resume(book, c, version.Current, nil)
	return c
}

func (c *call) start() *call {
	c.Start(c.book.Env, wire.Start{})
	return c
}

func answers(status int, body string) func(tool.Call) tool.Result {
	return func(tool.Call) tool.Result {
		data, _ := lang.ParseJSON([]byte(body))
		return tool.Result{OK: status/100 == 2, Status: status, Data: lang.JSON{Value: data}}
	}
}

func (c *call) Now() time.Time        { return c.now }
func (c *call) Session() string       { return "call-1" }
func (c *call) Point() wire.Point     { return wire.Point{} }
func (c *call) Playbook() string      { return "test" }
func (c *call) Sleep(d time.Duration) { c.slept = append(c.slept, d) }

func (c *call) Revised(hold time.Duration) bool {
	if hold > 0 {
		c.held = append(c.held, hold)
	}
	return false
}

func (c *call) CallTool(next tool.Call) tool.Result {
	c.calls = append(c.calls, next)
	r := next.Finish(c.answer(next), secret.NewSet(next.Secrets...))
	if c.watch != nil {
		c.watch(next, r)
	}
	return r
}

func (c *call) Judge(_ string, prompt model.Request) (*wire.Verdict, error) {
	c.prompts = append(c.prompts, prompt)
	if c.verdict == nil {
		return nil, errors.New("no model")
	}
	return c.verdict, nil
}

func says(text string, v wire.Verdict) wire.Input {
	return wire.Input{Kind: wire.KindUtterance, Text: text, Verdict: &v}
}

func spoke(text string, from int) wire.Input {
	return wire.Input{Kind: wire.KindSpoke, Text: text, FromVersion: from}
}

func asJSON(v ...any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
