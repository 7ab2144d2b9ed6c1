package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

func (e *Engine) secrets() *secret.Set { return e.memory.Known() }

// Mask masks the secrets that the session knows now, in what someone said.
func (e *Engine) Mask(text string) string {
	if e.lends() {
		text = secret.WithoutHandles(text)
	}
	return e.secrets().Speech(text)
}

// Secrets returns what Mask goes by. Callers must not add to it.
func (e *Engine) Secrets() *secret.Set { return e.secrets() }

// rememberNamed remembers the secrets among values, in order of name.
func (e *Engine) rememberNamed(values map[string]string) {
	named := lang.NewDict()
	//workflowcheck:ignore sorted
	for _, name := range slices.Sorted(maps.Keys(values)) {
		named.Set(name, values[name])
	}
	e.memory.Learn(named)
}

// lends reports whether models are given handles in place of masks.
func (e *Engine) lends() bool { return e.book.Masking.KnowsCallers() }

// lend returns r with a handle for each value that is masked in its data. The
// caller's own credentials get none, so no model can send them elsewhere.
func (e *Engine) lend(r tool.Result) tool.Result {
	if !e.lends() || r.Private.Data.Value == nil {
		return r
	}
	r.Data.Value = secret.Relabel(r.Private.Data.Value, r.Data.Value, func(hidden lang.Value) string {
		text := lang.Text(hidden)
		for name, value := range e.s.Slots.All() {
			if e.book.Masking.Slot(name) == secret.Credential && secret.Maskable(value) && strings.Contains(text, lang.Text(value)) {
				return secret.Mask
			}
		}
		return e.s.Handles.For(hidden)
	})
	return r
}

// earlierWords gives a model what was said before this run, with a handle for each secret.
func (e *Engine) earlierWords(text string) string {
	if !e.lends() {
		return text
	}
	return lang.Text(secret.Relabel(text, e.Mask(text), func(words lang.Value) string {
		return e.s.Handles.For(e.secrets().Meaning(lang.Text(words)))
	}))
}

// handleAdvice is for a model's instructions, once there is a handle to explain.
func (e *Engine) handleAdvice() string {
	if e.s.Handles.Count == 0 {
		return ""
	}
	return secret.HandleAdvice
}

// explained adds that advice to a reply, for a model whose instructions can no longer change.
func (e *Engine) explained(f *frame, r reply) reply {
	if secret.HasHandle(r.Text) && slices.ContainsFunc(f.Messages, signed) && !strings.Contains(f.Recap, secret.HandleAdvice) {
		r.Text += "\n\n" + secret.HandleAdvice
	}
	return r
}

// redeem returns the request that a model's arguments stand for.
func (e *Engine) redeem(agent string, o offer, written *lang.Dict) (request, error) {
	if !e.lends() {
		return e.newRequest(agent, o.tool, written), nil
	}
	args, lent, err := e.s.Handles.Redeem(written)
	req := e.newRequest(agent, o.tool, args)
	req.shown, _ = lang.Map(written, func(v lang.Value) lang.Value {
		if text, ok := v.(string); ok {
			return secret.WithoutHandles(text)
		}
		return v
	}).(*lang.Dict)
	found := secret.NewSet()
	found.AddValue(lent)
	req.lent, req.redeemed = found.Short(), len(lent) > 0
	e.memory.Remember(found.Values())
	e.memory.Hear(args)
	return req, err
}

// spoken masks an answer. Like a playbook's lines, it keeps a short number that only happens to be a PIN too.
func (e *Engine) spoken(answer string) string {
	if e.lends() {
		answer = secret.WithoutHandles(answer)
	}
	return e.secrets().Text(answer)
}

// contained keeps the values of resolvers from posing as sections of a prompt.
func contained(values map[string]string) map[string]string {
	safe := make(map[string]string, len(values))
	//workflowcheck:ignore map to map
	for name, value := range values {
		safe[name] = lang.Contained(value)
	}
	return safe
}
