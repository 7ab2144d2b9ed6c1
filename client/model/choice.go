package model

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
)

// Choice is a model and, if it has two, its fallback.
type Choice []Spec

// ParseChoice reads one Spec, or two with a comma between.
func ParseChoice(text string) (choice Choice, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		spec, err := ParseSpec(part)
		if err != nil {
			return nil, err
		}
		choice = append(choice, spec)
	}
	if len(choice) > 2 {
		return nil, fmt.Errorf("%q names %d models; name one, and at most one fallback", text, len(choice))
	}
	return choice, nil
}

// String gives the text that ParseChoice reads.
func (c Choice) String() string {
	parts := make([]string, len(c))
	for i, spec := range c {
		if parts[i] = spec.String(); spec.Effort != "" {
			parts[i] += "?" + effortOption + string(spec.Effort)
		}
	}
	return strings.Join(parts, ",")
}

// Check reports the first of c that cannot be opened.
func (c Choice) Check(open func(Spec) (Model, error)) error {
	for _, spec := range c {
		if _, err := open(spec); err != nil {
			return err
		}
	}
	return nil
}

// Open returns c as one Model. If only one of two can be opened, that serves alone.
func (c Choice) Open(open func(Spec) (Model, error)) (Model, error) {
	var models []Model
	var errs []error
	for _, spec := range c {
		if m, err := open(spec); err == nil {
			models = append(models, m)
		} else {
			errs = append(errs, err)
		}
	}
	switch len(models) {
	case 0:
		return nil, errors.Join(errs...)
	case 1:
		return models[0], nil
	}
	return WithFallback(models[0], models[1], fallbackPatience), nil
}

// ChoiceOf returns the Choice that opens m again, with its efforts and its fallback. It reports false
// unless provider.Open made m, or both halves of it. A Model that wraps another passes it on with a method Choice.
func ChoiceOf(m Model) (Choice, bool) {
	var choice Choice
	if chosen, ok := m.(interface{ Choice() Choice }); ok {
		choice = chosen.Choice()
	}
	return choice, len(choice) > 0
}

// fallbackPatience leaves a fallback time to speak before a silent Talker is given up on.
const fallbackPatience = 4 * time.Second

// WithFallback returns a Model that asks second if first fails before its first word.
// For a Request with EffortNone it also does so once first has been silent for
// patience, and whichever then begins first gives the answer.
func WithFallback(first, second Model, patience time.Duration) Model {
	return &pair{models: [2]Model{first, second}, patience: patience}
}

type pair struct {
	models   [2]Model
	patience time.Duration
}

// String names the first model, if that has a name.
func (p *pair) String() string {
	if named, ok := p.models[0].(fmt.Stringer); ok {
		return named.String()
	}
	return ""
}

// Choice is for ChoiceOf.
func (p *pair) Choice() Choice {
	first, _ := ChoiceOf(p.models[0])
	second, _ := ChoiceOf(p.models[1])
	if len(first) != 1 || len(second) != 1 {
		return nil
	}
	return Choice{first[0], second[0]}
}

// Warm is for the function Warm.
func (p *pair) Warm(ctx context.Context) {
	for _, m := range p.models {
		Warm(ctx, m)
	}
}

// Generate implements Model.
func (p *pair) Generate(ctx context.Context, req Request, onText func(string)) (Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &race{ctx: ctx, req: req, onText: onText, done: make(chan outcome, len(p.models))}
	go r.run(1, p.models[0])
	var slow <-chan time.Time
	if req.Effort == EffortNone {
		slow = time.After(p.patience)
	}
	var failures [2]error
	for asked := false; failures[0] == nil || failures[1] == nil; {
		why := fmt.Errorf("it was silent for %v", p.patience)
		select {
		case o := <-r.done:
			if o.won {
				return o.resp, o.err
			}
			why, failures[o.entrant-1] = o.err, o.err
		case <-slow:
		}
		switch {
		case asked || r.winner.Load() != 0:
		case failures[0] != nil && ctx.Err() != nil:
			return Response{}, failures[0]
		default:
			slog.WarnContext(ctx, "A model failed, so its fallback is asked", "model", p.String(), "error", why)
			asked = true
			go r.run(2, p.models[1])
		}
	}
	return Response{}, fmt.Errorf("%w; then its fallback: %w", failures[0], failures[1])
}

// race is one request to a pair. The first model to pass on a word, or to answer, wins.
type race struct {
	ctx    context.Context
	req    Request
	onText func(string)
	winner atomic.Int32
	done   chan outcome
}

type outcome struct {
	entrant int32
	won     bool
	resp    Response
	err     error
}

func (r *race) run(entrant int32, m Model) {
	o := outcome{entrant: entrant}
	wins := func() bool { return r.winner.CompareAndSwap(0, entrant) || r.winner.Load() == entrant }
	defer func() {
		if p := recover(); p != nil {
			o.err = fmt.Errorf("the model panicked: %v", p)
		}
		o.won = o.err == nil && wins() || r.winner.Load() == entrant
		r.done <- o
	}()
	var onText func(string)
	if r.onText != nil {
		onText = func(delta string) {
			if delta != "" && wins() {
				r.onText(delta)
			}
		}
	}
	o.resp, o.err = m.Generate(r.ctx, r.req, onText)
}
