package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// detail is how much of a recorded call's timing its scenario keeps. The less, the
// easier it is to read, and the fewer edits of the playbook it fails for no good reason.
type detail int

const (
	// inOrder has the inputs one after another, and waits only for what time brought about.
	inOrder detail = iota
	// asHeard adds what the caller had heard by each.
	asHeard
	// onTime adds every pause, and how long each answer took.
	onTime
)

// playedID is the session's id in a recorded call that is played.
const playedID = "the-recorded-session"

// notInCall is why a tool fails that only the scenario calls.
const notInCall = "the real call has no answer for it"

// recorded makes scenarios of a real call.
type recorded struct {
	*replay.Recording
	// stand is nil if secrets stay as they are.
	stand *standIns
}

// played is a recorded call that has been played.
type played struct {
	*Scenario
	session *memory
	world   *world
	// lines is what happened. The first agreed of them are as in the real call, and same means that all are.
	lines  []line
	agreed int
	same   bool
}

// play plays the call against a playbook, which it leaves as it is.
func (r recorded) play(ctx context.Context, book *playbook.Playbook, d detail) (*played, error) {
	book, err := rewritten(book, func(text string) string { return text })
	if err != nil {
		return nil, err
	}
	s := &Scenario{Path: playedID, Playbook: book, file: r.file(book, d)}
	s.replaceEnv()
	p := &played{Scenario: s, world: newWorld(s.file)}
	defer p.world.close()
	if p.session, err = s.runIn(ctx, p.world); err != nil {
		return nil, err
	}
	p.lines = linesOf(book, p.session.turns, strings.NewReplacer(playedID, r.ID, p.world.server.URL, mockURL).Replace)
	real := r.lines()
	for p.agreed < min(len(real), len(p.lines)) && real[p.agreed].brief == p.lines[p.agreed].brief {
		p.agreed++
	}
	p.same = p.agreed == max(len(real), len(p.lines))
	return p, nil
}

// best plays the call in each detail until it goes as it really did, and else returns the one that came nearest.
func (r recorded) best(ctx context.Context, book *playbook.Playbook, details ...detail) (best *played, in detail, _ error) {
	for _, d := range details {
		p, err := r.play(ctx, book, d)
		if err != nil || p.same {
			return p, d, err
		}
		if best == nil || p.agreed > best.agreed {
			best, in = p, d
		}
	}
	return best, in, nil
}

// lines is what really happened.
func (r recorded) lines() []line {
	turns := make([]replay.Turn, len(r.Steps))
	for i, step := range r.Steps {
		if !step.Void {
			turns[i] = step.Turn
		}
	}
	return linesOf(r.Playbook, turns, r.stand.shown)
}

// departure says where p first departs from the real call, if it does.
func (r recorded) departure(p *played) string {
	if p.same {
		return ""
	}
	at := func(lines []line) string {
		if p.agreed < len(lines) {
			return strconv.Quote(lines[p.agreed].brief)
		}
		return "nothing more"
	}
	return fmt.Sprintf("the real call had %s where this has %s", at(r.lines()), at(p.lines))
}

func (r recorded) file(book *playbook.Playbook, d detail) file {
	f := file{Env: r.env(book), Now: r.began(), Tools: r.answers(book, d), Steps: r.steps(d)}
	f.Slots, f.Session = replaced(r.stand, r.Start.Slots), replaced(r.stand, r.Start.Session)
	f.Model, f.Access, f.Resolvers = r.choices(), r.Allowed, map[string]string{}
	for key, value := range r.Resolved {
		f.Resolvers[key] = r.stand.text(value)
	}
	return f
}

// began is when the call did, in its own time zone.
func (r recorded) began() time.Time {
	for _, e := range r.Steps[0].Events {
		if at, err := time.Parse(time.RFC3339, e.StartedAt); err == nil {
			return at
		}
	}
	return r.Steps[0].At.Truncate(time.Second)
}

// inputID is the id of a recorded step's input when it is played. The real one may have been made from the caller's words.
func inputID(step int) string { return "turn-" + strconv.Itoa(step) }

func (r recorded) steps(d detail) (steps []step) {
	ids, clock := map[string]string{}, r.Steps[0].At
	// due is when the latest expiry since the last input fell due.
	var due time.Time
	wait := func(until time.Time, unit time.Duration) {
		if gap := time.Duration(math.Ceil(float64(until.Sub(clock))/float64(unit))) * unit; gap > 0 {
			steps, clock = append(steps, step{wait: gap}), clock.Add(gap)
		}
	}
	for i, taken := range r.Steps {
		switch {
		case i == 0 || taken.Void || taken.Turn.Turn.Revised || taken.Lands:
		case taken.Real.ID == "":
			due = taken.At
		default:
			if d == onTime {
				wait(taken.At, time.Millisecond)
			} else if !due.IsZero() {
				wait(due, time.Second)
			}
			ids[taken.Real.ID], due = inputID(i), time.Time{}
			steps = append(steps, r.input(i, ids, d))
			if d != onTime && taken.At.After(clock) {
				clock = taken.At
			}
		}
	}
	// An expiry is counted from its tool's answer, which in less detail comes sooner and never later.
	if wait(due, time.Second); d != onTime {
		steps = r.longerWaits(steps)
	}
	return append(steps, r.ending(steps)...)
}

// longerWaits adds to each wait the pauses since the one before, which have been left out.
func (r recorded) longerWaits(steps []step) []step {
	at := map[string]time.Time{}
	for i, taken := range r.Steps {
		at[inputID(i)] = taken.At
	}
	from, last := r.Steps[0].At, r.Steps[0].At
	for i, s := range steps {
		if s.wait == 0 {
			last = at[s.input.ID]
			continue
		}
		until := last.Add(s.wait)
		steps[i].wait, from = until.Sub(from).Truncate(time.Second)+time.Second, until
	}
	return steps
}

// ending ends a call that no input did: it went idle, was cancelled, or had lost its caller before a reset.
func (r recorded) ending(steps []step) []step {
	for _, taken := range r.Steps {
		for _, e := range taken.Events {
			switch {
			case e.Type != wire.EventSessionEnd:
			case e.Outcome == wire.OutcomeHangup && taken.Real.Kind != wire.KindEnd:
				return []step{{input: wire.Input{ID: inputID(len(r.Steps)), Kind: wire.KindEnd}}}
			case e.Outcome == wire.OutcomeIdle && (len(steps) == 0 || steps[len(steps)-1].wait == 0):
				return []step{{wait: r.Playbook.Policies.IdleTimeout.Duration() + time.Second}}
			}
		}
	}
	return nil
}

// input gives a step's input. ids holds the new ids of those before it.
func (r recorded) input(i int, ids map[string]string, d detail) step {
	taken := r.Steps[i]
	in := taken.Real
	in.ID, in.SettleMS, in.Judging = "", 0, false
	switch in.Kind {
	case wire.KindSpoke, wire.KindSilence:
		in.Name = ids[in.Name]
	case wire.KindStart:
		in.Name = ""
	case wire.KindApproval:
		if slices.ContainsFunc(taken.Events, func(e wire.Event) bool { return e.Type == wire.EventApproval && e.Name == in.Name }) {
			in.Name = waitingApproval
		}
	}
	s := step{input: replaced(r.stand, in), again: replaced(r.stand, taken.Again)}
	s.input.ID, s.input.Text = inputID(i), r.stand.words(in.Text, taken.Input.Text)
	if d == inOrder {
		s.input.FromVersion, s.input.Reports, s.input.Position = 0, false, 0
		if in.Kind == wire.KindSpoke {
			s.input.Name = ""
		}
	} else if in.FromVersion > 0 {
		s.behind = new(r.Steps[i-1].Turn.Turn.Version - in.FromVersion)
	}
	return s
}

// answers gives each tool what it was answered, in order.
func (r recorded) answers(book *playbook.Playbook, d detail) map[string][]answer {
	answers := map[string][]answer{}
	for _, asked := range r.Tools {
		t, result := asked.Tool, asked.Result
		if result == nil || result.Tokenless || result.Dropped && result.Unsent {
			continue
		}
		a := r.answer(asked)
		if d == onTime {
			took := asked.Took
			if took > t.Timeout.Duration() { // it waited for a worker, or for a reset
				took = time.Duration(result.MS) * time.Millisecond
			}
			if result.Dropped {
				took = t.Timeout.Duration()
			}
			a.Delay = min(took.Truncate(time.Millisecond), t.Timeout.Duration())
		}
		key := t.ID
		if t.Server != "" && r.Playbook.Tool(t.ID) == nil {
			key = serverKey(t)
		}
		answers[key] = append(answers[key], a)
	}
	// The real call may have found the tokens that another had got.
	if m := book.Middleware; m != nil && m.Shared && answers[m.RefreshWith] == nil {
		answers[m.RefreshWith] = []answer{{JSON: &lang.JSON{Value: madeUpTokens(book.Tool(m.RefreshWith))}}}
	}
	for _, t := range book.Tools {
		if answers[t.ID] == nil {
			answers[t.ID] = []answer{{Unsent: true, Error: notInCall}}
		}
	}
	return answers
}

func (r recorded) answer(asked *replay.ToolAnswer) answer {
	result, overHTTP := asked.Result, asked.Tool.Type == playbook.HTTP && !asked.Result.Elsewhere
	a := answer{Status: result.Status, Repeat: result.Elsewhere}
	switch {
	case result.Unsent:
		return answer{Unsent: true, Error: r.stand.text(strings.TrimPrefix(result.Error, "not sent: "))}
	case asked.Differs:
		return answer{Repeat: true, Error: "it was already sent with a different request"}
	case result.Unknown && result.Status == 0:
		return answer{Drop: true, Repeat: a.Repeat}
	case result.Dropped:
		return answer{}
	case !result.OK && !overHTTP:
		a.Error = r.stand.text(strings.TrimPrefix(result.Error, "outcome unknown: "))
	case result.RetryAfter > 0:
		a.Headers = map[string]string{"Retry-After": strconv.Itoa(int(math.Ceil(result.RetryAfter.Seconds())))}
	}
	data := r.stand.data(result.RealData(), result.Data.Value)
	switch {
	case data == nil || overHTTP && lang.Equal(data, lang.NewDict().Set("text", "")):
	case overHTTP && len(result.Private.Numerals) > 0:
		a.Text = withNumerals(data, result.Private.Numerals)
	default:
		a.JSON = &lang.JSON{Value: data}
	}
	return a
}

// withNumerals writes data as JSON with its numbers as the backend wrote them, so that 10.10 is not said as 10.1.
func withNumerals(data lang.Value, numerals []string) string {
	const mark = "\x00"
	marked := lang.Map(data, func(v lang.Value) lang.Value {
		for _, written := range numerals {
			if f, _ := strconv.ParseFloat(written, 64); v == f {
				return mark + written
			}
		}
		return v
	})
	text := string(lang.AppendJSON(nil, marked))
	for _, written := range numerals {
		text = strings.ReplaceAll(text, string(lang.AppendJSON(nil, mark+written)), written)
	}
	return text
}

// madeUpTokens is an answer that has a value for each of a refresh's updates.
func madeUpTokens(refresh *playbook.Tool) lang.Value {
	answer := lang.NewDict()
	for _, update := range refresh.EnvUpdates {
		at, path := answer, strings.Split(update.Path, ".")
		for _, name := range path[:len(path)-1] {
			inner := cmp.Or(lang.Field[*lang.Dict](at, name), lang.NewDict())
			at.Set(name, inner)
			at = inner
		}
		at.Set(path[len(path)-1], "stand-in-"+update.Name)
	}
	return answer
}

// choices gives each node of an agent file what its model answered, in order.
func (r recorded) choices() map[string][]choice {
	choices := map[string][]choice{}
	for _, asked := range r.Models {
		c := choice{Say: r.stand.text(asked.Response.Text)}
		for i, call := range asked.Response.Calls {
			made := choice{Call: call.Name, Args: replaced(r.stand, call.Arguments)}
			if i == 0 {
				c.Call, c.Args = made.Call, made.Args
			} else {
				c.Also = append(c.Also, made)
			}
		}
		if asked.Err != nil {
			if c = (choice{Error: "the model gave no answer"}); asked.Model != nil && asked.Model.Fallback != nil {
				choices[asked.Node] = append(choices[asked.Node], c)
			}
		}
		choices[asked.Node] = append(choices[asked.Node], c)
	}
	return choices
}

// replaced returns a copy of a JSON value with stand-ins for its secrets.
func replaced[T any](s *standIns, v T) (copied T) {
	if s == nil {
		return v
	}
	_ = json.Unmarshal(lang.AppendJSON(nil, s.value(valueOf(v))), &copied) // a stand-in has its secret's type
	return copied
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
