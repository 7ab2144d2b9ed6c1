package dialog

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

var errForeseeing = errors.New("the turn is only being foreseen")

// LookUp answers a look-up for Foresee, or reports false.
type LookUp func(tool.Call) (tool.Result, bool)

// Foresee gives an utterance to a copy of the engine, which must be between inputs. The copy goes no further
// than the first tool that is not a look-up which lookUp answers. withReply asks the Director for the words too.
func (e *Engine) Foresee(in wire.Input, now time.Time, withReply bool, lookUp LookUp) wire.Foresight {
	if !e.version.Foresees() || e.s.Ended || e.s.Awaited != "" {
		return wire.Foresight{}
	}
	secrets, _ := e.askedSecrets(e.checkpoint())
	fx := &foreseeing{Effects: e.fx, now: now, withReply: withReply, lookUp: lookUp, Foresight: wire.Foresight{
		Version: e.s.Journal.Version, MayWrite: e.mayWrite(), Secret: len(secrets) > 0,
	}}
	e.findLookUps(&fx.Foresight)
	fx.copied = Resume(e.book, fx, e.version, e.s.clone())
	fx.copied.Apply(in)
	if !fx.stopped && !fx.worded && !fx.Secret {
		fx.Speech = new(fx.copied.Speech(nil))
	}
	return fx.Foresight
}

// clone shares only what is large and is never changed in place.
func (s *State) clone() *State {
	small, large := *s, s.fork()
	small.Journal, small.Jobs, small.Listings, small.Once, small.Results, small.Masked, small.Messages = large.Journal, nil, nil, nil, nil, nil, nil
	var c State
	data, _ := json.Marshal(small) // it is carried from run to run as JSON
	_ = json.Unmarshal(data, &c)
	c.Jobs, c.Listings = slices.Clone(s.Jobs), maps.Clone(s.Listings)
	c.Once, c.Results, c.Masked, c.Messages = large.Once, large.Results, large.Masked, large.Messages
	return &c
}

// early reports whether a tool may be called before the words that lead to it are final.
func early(t *playbook.Tool) bool { return t.ReadOnly() && lookUp(t) && t.TTL == 0 }

// findLookUps says which verdicts would lead straight to such a tool.
func (e *Engine) findLookUps(f *wire.Foresight) {
	here, isEarly := e.checkpoint(), func(id string) bool { return early(e.book.Tool(id)) }
	rules := slices.DeleteFunc(slices.Clone(here.Rules), func(rule *playbook.Rule) bool {
		to := e.book.Checkpoint(rule.To)
		next := slices.Concat(to.OnEnter, e.pipelineTools(to))
		return len(next) == 0 || !isEarly(next[0])
	})
	if f.MayLookUp = len(rules) > 0 || slices.ContainsFunc(here.Tools, isEarly); len(rules) != 1 {
		return
	}
	f.Likely = string(rules[0].To)
	for _, slot := range here.Slots {
		if (slot.Required || slices.Contains(rules[0].Requires, slot.Name)) && !e.filled(storageKey(here.Entity, slot.Name), slot.AllowEmpty) {
			f.Needs = append(f.Needs, slot.Name)
		}
	}
}

// foreseeing is the copy's Effects.
type foreseeing struct {
	Effects // for the names
	wire.Foresight
	now       time.Time
	copied    *Engine
	withReply bool
	lookUp    LookUp
	// stopped means that the copy has left the path that the session would take, and
	// worded that the Prompt asks for the reply to a verdict which decides nothing.
	stopped, worded bool
}

func (fx *foreseeing) CallTool(call tool.Call) tool.Result {
	if !fx.stopped && !fx.Secret && early(call.Tool) && !call.Webhook {
		r, answered := fx.lookUp(call)
		if fx.LooksUp = !answered; answered {
			fx.LookedUp = true
			return r
		}
	}
	fx.stopped = true
	return tool.Unsent(errForeseeing)
}

func (fx *foreseeing) Judge(_ string, prompt model.Request) (*wire.Verdict, error) {
	if fx.stopped = fx.stopped || JudgedBefore(prompt) > 0; fx.stopped {
		return nil, errForeseeing
	}
	e := fx.copied
	fx.Prompt = &wire.Prompt{At: e.s.Journal.Version}
	if fx.withReply {
		if r := e.replies(); r != nil {
			prompt, fx.Prompt.Briefs, fx.worded = e.directorPrompt(e.offered(), r), r.briefs, r.stays
		}
	}
	fx.Prompt.System, fx.Prompt.Stable, fx.Prompt.Transcript, fx.Prompt.Schema = prompt.System, prompt.Stable, prompt.Messages[0].Content, prompt.Schema
	return &wire.Verdict{}, nil
}

// Sleep stops the copy: a retry is left to the turn itself.
func (fx *foreseeing) Sleep(time.Duration) { fx.stopped = true }

func (fx *foreseeing) Now() time.Time          { return fx.now }
func (*foreseeing) Revised(time.Duration) bool { return false }
