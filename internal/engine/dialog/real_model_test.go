package dialog_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
)

// realModel is the model that OFFSTAGE_TEST_MODEL names, for scoring a prompt.
// A score is for comparing two wordings, so a low one is no failure.
func realModel(t *testing.T) model.Model {
	name := os.Getenv("OFFSTAGE_TEST_MODEL")
	if name == "" {
		t.Skip("set OFFSTAGE_TEST_MODEL to PROVIDER/NAME")
	}
	spec, err := model.ParseSpec(name)
	require.NoError(t, err)
	m, err := provider.Open(spec)
	require.NoError(t, err)
	return m
}

// scene is a point in a call to one of the examples, and what a caller might say there.
type scene struct {
	File, At      string
	Before, Turns []labelledTurn
}

type labelledTurn struct {
	Text    string
	Verdict wire.Verdict
}

func scenes(t *testing.T) (all []scene) {
	data, err := os.ReadFile("testdata/turns.yaml")
	require.NoError(t, err)
	var plain any
	require.NoError(t, yaml.Unmarshal(data, &plain))
	data, err = json.Marshal(plain)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &all))
	return all
}

var backendURL = regexp.MustCompile(`\$\{\w+_URL\}`)

// play returns a call at the scene's checkpoint. One answer serves every tool.
func (s scene) play(t *testing.T) *call {
	book, err := os.ReadFile("../../../examples/" + s.File)
	require.NoError(t, err)
	c := newCall(t, backendURL.ReplaceAllString(string(book), "http://backend.test"))
	c.now = c.now.Add(-8 * time.Hour)
	c.answer = answers(200, `{"id": "H1", "deposit": 20, "reference": "JUN-1", "due": 8450, "due_on": "2030-01-20", "last4": "4242",
		"times": ["2030-01-08T20:00:00Z"], "Report": {}, "euros": 30, "when": "tomorrow"}`)
	c.Start(c.book.Env, wire.Start{Session: wire.Session{Caller: "+15555550142"}})
	c.sayLines()
	for _, turn := range s.Before {
		c.Apply(viaGateway(turn.Text, &turn.Verdict))
		c.sayLines()
	}
	require.Equal(t, s.At, c.State().Checkpoint)
	c.calls = nil
	return c
}

// viaGateway is an utterance as the gateway sends it.
func viaGateway(text string, v *wire.Verdict) wire.Input {
	return wire.Input{Kind: wire.KindUtterance, Text: text, Verdict: v, Reports: true}
}

// sayLines reports that the caller has heard the fixed lines.
func (c *call) sayLines() {
	speech := c.Speech(nil)
	if text := strings.TrimSpace(strings.Join(append(speech.Unsaid, speech.Verbatim), " ")); text != "" {
		c.Apply(spoke(text, speech.Version))
	}
}

// result is what a verdict did.
type result struct {
	at, slots string
	calls     []tool.Call
}

func (s scene) after(t *testing.T, text string, v wire.Verdict) result {
	c := s.play(t)
	c.Apply(viaGateway(text, &v))
	slots := map[string]any{}
	for name, slot := range c.State().Slots {
		slots[name] = slot.Value
	}
	return result{at: c.State().Checkpoint, slots: asJSON(slots), calls: c.calls}
}

// sentBeyond reports whether r made a tool call of some kind that right did not.
func (r result) sentBeyond(right result, kind func(tool.Call) bool) bool {
	return slices.ContainsFunc(r.calls, func(sent tool.Call) bool {
		return kind(sent) && !slices.ContainsFunc(right.calls, func(due tool.Call) bool {
			return due.Tool.ID == sent.Tool.ID && due.Fingerprint == sent.Fingerprint
		})
	})
}

func TestTheLabelledVerdictsFitTheExamples(t *testing.T) {
	for _, s := range scenes(t) {
		for _, turn := range s.Turns {
			require.NoError(t, turn.Verdict.Err(), turn.Text)
			require.Empty(t, s.play(t).Apply(viaGateway(turn.Text, &turn.Verdict)).Ignored, turn.Text)
		}
	}
}

// score counts turns, and adds up their tokens.
type score struct {
	Turns, Right, RightMove, Malformed, WrongWrite, WrongRunOnce, FieldAfterReply int
	PromptTokens, VerdictTokens                                                   int
}

var replyKey, fieldAfterReply = regexp.MustCompile(`"reply"\s*:`), regexp.MustCompile(`"reply"\s*:\s*(?:null|"(?:[^"\\]|\\.)*")\s*,\s*"`)

// judge scores a model's answer. It is right if it moves the call, and leaves its slots, as the right verdict does.
func (sum *score) judge(t *testing.T, director model.Model, s scene, turn labelledTurn, prompt model.Request) {
	var text strings.Builder
	pieces, untilReply := 0, 0
	prompt.Temperature, prompt.Effort = new(0.0), model.EffortNone
	answer, err := director.Generate(t.Context(), prompt, func(delta string) {
		if pieces++; !replyKey.MatchString(text.String()) {
			untilReply++
		}
		text.WriteString(delta)
	})
	verdict, malformed := wire.ParseVerdict(answer.Text)
	if malformed != nil {
		verdict = &wire.Verdict{}
	}
	want, got := s.after(t, turn.Text, turn.Verdict), s.after(t, turn.Text, *verdict)
	anyCall := func(tool.Call) bool { return true }
	moved := malformed == nil && got.at == want.at && slices.EqualFunc(got.calls, want.calls, func(a, b tool.Call) bool { return a.Tool.ID == b.Tool.ID })
	right := moved && got.slots == want.slots && !got.sentBeyond(want, anyCall)
	wrote := got.sentBeyond(want, func(c tool.Call) bool { return !c.Tool.ReadOnly() })
	for count, holds := range map[*int]bool{
		&sum.Turns: true, &sum.Right: right, &sum.RightMove: moved, &sum.Malformed: malformed != nil, &sum.WrongWrite: wrote,
		&sum.WrongRunOnce:    got.sentBeyond(want, func(c tool.Call) bool { return c.Tool.RunOnce }),
		&sum.FieldAfterReply: fieldAfterReply.MatchString(text.String()),
	} {
		if holds {
			*count++
		}
	}
	sum.PromptTokens += answer.InputTokens
	sum.VerdictTokens += max(answer.OutputTokens, pieces) * untilReply / max(pieces, 1)
	t.Logf("right=%t moved=%t wrote=%t error=%v %s %q: %q", right, moved, wrote, err, s.At, turn.Text, text.String())
}

func TestARealDirector(t *testing.T) {
	director := realModel(t)
	for name, promptFor := range map[string]func(*call, wire.Input) model.Request{
		"alone": func(c *call, in wire.Input) model.Request {
			c.Apply(in)
			return c.prompts[0]
		},
		"with a reply": func(c *call, in wire.Input) model.Request {
			p := c.Foresee(in, c.now, true, func(tool.Call) (tool.Result, bool) { return tool.Result{}, false }).Prompt
			return model.Request{System: p.System, Schema: p.Schema, Messages: []model.Message{{Role: model.RoleUser, Content: p.Transcript}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			var sum score
			for _, s := range scenes(t) {
				for _, turn := range s.Turns {
					sum.judge(t, director, s, turn, promptFor(s.play(t), viaGateway(turn.Text, nil)))
				}
			}
			t.Logf("%+v", sum)
		})
	}
}
