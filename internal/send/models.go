package send

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// ModelTimeout bounds one answer of an agent's model, retries included. Its
// fallback then has as long again.
const ModelTimeout = 2 * time.Minute

// Models returns the model for a node, given the one that its file names. The
// spec is zero if the file names none.
type Models func(node string, spec model.Spec) (model.Model, error)

// Ask asks the node's model and, after any error, its fallback. observe is told of each try.
func (choose Models) Ask(ctx context.Context, q plugin.Question, observe func(ModelTry)) (plugin.Answer, error) {
	return choose.AskAloud(ctx, q, observe, nil)
}

// AskAloud is Ask that releases the first try's sentences as they come, if q has a Stream.
// If that fails after some were released, there is no other try: the session must ask for the rest.
func (choose Models) AskAloud(ctx context.Context, q plugin.Question, observe func(ModelTry), release Release) (plugin.Answer, error) {
	choice := q.Model
	if choice == nil {
		choice = &playbook.Model{}
	}
	var causes []string
	for aloud := q.Stream != "" && release != nil; choice != nil && ctx.Err() == nil; aloud = false {
		req, words := q.Request, new(relay)
		req.Temperature, req.TopP, req.MaxTokens, req.Effort = choice.Temperature, choice.TopP, choice.MaxTokens, choice.Effort
		var onText func(string)
		if aloud {
			words.start(ctx, q.Stream, release)
			onText = words.hear
		}
		response, try := tryModel(ctx, ModelTimeout, func() (model.Model, error) { return choose(q.Node, choice.Spec()) }, req, onText)
		words.stop()
		if try.Err == nil && q.Root && len(response.Calls) == 0 && strings.TrimSpace(response.Text) == "" {
			try.Err = errors.New("its reply was empty")
		}
		switch observe(try); {
		case try.Err == nil:
			return plugin.Answer{Model: try.Model, Response: response, Misfits: misfits(req.Tools, response.Calls)}, nil
		case words.released > 0:
			return plugin.Answer{}, fmt.Errorf("the model of %s broke off: %w", q.Node, try.Err)
		case len(words.text) > 0 && temporary(try.Err):
			// A model does not retry once it has passed words on, but no one has heard these.
		default:
			causes, choice = append(causes, try.Err.Error()), choice.Fallback
		}
	}
	return plugin.Answer{}, fmt.Errorf("the model of %s gave no answer: %s", q.Node, cmp.Or(strings.Join(causes, "; then its fallback: "), fmt.Sprint(ctx.Err())))
}

func temporary(err error) bool {
	var failure interface{ Temporary() bool }
	return errors.As(err, &failure) && failure.Temporary() || errors.Is(err, io.ErrUnexpectedEOF)
}

// misfits checks each call against the schema that the model was shown. A call
// that cannot be checked here is dealt with when it is made.
func misfits(tools []model.Tool, calls []model.Call) map[int]string {
	found := map[int]string{}
	for i, call := range calls {
		at := slices.IndexFunc(tools, func(t model.Tool) bool { return t.Name == call.Name })
		if at < 0 {
			continue
		}
		schema, unusable := compileSchema(tools[at].Schema)
		var args *lang.Dict
		if unusable != nil || json.Unmarshal(call.Arguments, &args) != nil {
			continue
		}
		if err := fit(schema, args); err != nil {
			found[i] = tool.Clip(err.Error(), 1<<10)
		}
	}
	return found
}

// ModelTry is how one call to a model went.
type ModelTry struct {
	// Model is its "PROVIDER/NAME", if it has a String method.
	Model string
	Took  time.Duration
	Err   error
	// Missing means that there was no model to call: none is named, or it cannot be opened.
	Missing bool
}

// Outcome is one word for t, for logs and metrics.
func (t ModelTry) Outcome() string {
	switch {
	case t.Missing:
		return "no_model"
	case t.Err != nil:
		return "failed"
	}
	return "ok"
}

// Generate asks a model, which may be a user's own, for an answer that is fit to store.
func Generate(ctx context.Context, timeout time.Duration, open func() (model.Model, error), req model.Request) (model.Response, ModelTry) {
	return tryModel(ctx, timeout, open, req, nil)
}

func tryModel(ctx context.Context, timeout time.Duration, open func() (model.Model, error), req model.Request, onText func(string)) (answer model.Response, try ModelTry) {
	began := time.Now()
	defer func() {
		if p := recover(); p != nil {
			try.Err = fmt.Errorf("the model panicked: %v", p)
		}
		try.Took = time.Since(began)
	}()
	m, err := open()
	if err != nil {
		return answer, ModelTry{Err: err, Missing: true}
	}
	if named, ok := m.(fmt.Stringer); ok {
		try.Model = named.String()
	}
	answer, try.Err = generate(ctx, timeout, m, req, onText)
	return answer, try
}

func generate(ctx context.Context, timeout time.Duration, m model.Model, req model.Request, onText func(string)) (answer model.Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if answer, err = m.Generate(ctx, req, onText); err != nil {
		return model.Response{}, err
	}
	for i, call := range answer.Calls {
		if len(call.Arguments) == 0 {
			answer.Calls[i].Arguments = json.RawMessage("{}")
		}
	}
	data, err := json.Marshal(answer)
	switch {
	case err != nil:
		return model.Response{}, errors.New("the model's answer has a tool call whose arguments are not JSON")
	case len(data) > wire.MaxInputBytes:
		return model.Response{}, fmt.Errorf("the model's answer is over %d KiB", wire.MaxInputBytes>>10)
	}
	return answer, nil
}
