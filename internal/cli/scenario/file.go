package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/typed"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// file is a scenario as written.
type file struct {
	Playbook string
	File     string
	Snapshot *playbook.Playbook
	// Env gives ${VAR} its values, which may use ${BACKEND_URL}.
	Env     map[string]string
	Slots   map[string]any
	Session wire.Session
	// Now is when the call begins. It is zero for the real time.
	Now     time.Time
	Backend map[string][]answer
	// Tools answers any tool by its id, and an MCP tool as "SERVER/TOOL" too.
	Tools map[string][]answer
	script
	Steps  []step
	Expect *lang.Dict
}

// step is an input, a time to let pass, or the start of another session.
type step struct {
	input     wire.Input
	wait      time.Duration
	callAgain bool
	// again are the verdicts that follow the input's own in its turn.
	again []*wire.Verdict
	// behind, in a recorded call, is how many events the input's FromVersion was behind the session.
	behind *int
	// unknown names the input's unknown keys, which are allowed but may explain a failure.
	unknown error
}

func (f file) start(playbook string) wire.Start {
	return wire.Start{Playbook: playbook, Slots: f.Slots, Session: f.Session}
}

func (r *reader) session(d playbook.Data) (s wire.Session) {
	r.object(d, `"session"`, into("caller", &s.Caller, r.text), into("callee", &s.Callee, r.text),
		into("language", &s.Language, r.text), into("timezone", &s.Timezone, r.text),
		into("metadata", (*map[string]any)(&s.Metadata), mapOf(r, func(d playbook.Data) any { return rawJSON(d) })))
	return s
}

func (r *reader) moment(d playbook.Data) time.Time {
	t, err := time.Parse(time.RFC3339, r.text(d))
	if err != nil || t.Year() < 1970 || t.Year() > 2200 {
		r.report(d.Mistake("value", `"now" must be a time with its offset, from 1970 to 2200, such as 2030-01-08T09:30:00-06:00`))
	}
	return t
}

func (r *reader) file(d playbook.Data) (f file) {
	r.object(d, "a scenario", append([]field{
		into("file", &f.File, r.text),
		into("playbook", &f.Playbook, r.text),
		into("snapshot", &f.Snapshot, r.snapshot),
		into("env", &f.Env, mapOf(r, r.text)),
		into("slots", &f.Slots, mapOf(r, func(d playbook.Data) any { return rawJSON(d) })),
		into("session", &f.Session, r.session),
		into("now", &f.Now, r.moment),
		into("backend", &f.Backend, r.backend),
		into("tools", &f.Tools, mapOf(r, oneOrMore(r.answer))),
		into("model", &f.Model, mapOf(r, oneOrMore(r.choice))),
		into("resolvers", &f.Resolvers, mapOf(r, r.text)),
		into("access", &f.Access, oneOrMore(r.text)),
		into("inputs", &f.Steps, r.steps),
		into("expect", &f.Expect, r.expect),
	}, accepted("name", "about", "source", "differs")...)...)
	if r.found == nil && (f.Playbook != "" && f.File != "" || (f.Playbook+f.File == "") == (f.Snapshot == nil)) {
		r.report(d.Mistake("missing-key", `give either "playbook", the playbook's text, or "file", its path, in place of any "snapshot"`))
	}
	return f
}

func rawJSON(d playbook.Data) json.RawMessage { return lang.AppendJSON(nil, d.Value()) }

var routePattern = regexp.MustCompile(`(?i)^\s*(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\s+(/\S*)\s*$`)

// backend keys each route as the mock will look it up.
func (r *reader) backend(d playbook.Data) map[string][]answer {
	routes := map[string][]answer{}
	for _, member := range r.members(d) {
		answers := oneOrMore(r.answer)(member)
		parts := routePattern.FindStringSubmatch(member.Key())
		if parts == nil {
			r.report(member.KeyMistake("route", `a route is a method and a percent-encoded path, as in "POST /holds"`))
			continue
		}
		route := strings.ToUpper(parts[1]) + " " + parts[2]
		if strings.Contains(route, "?") {
			r.report(member.KeyMistake("route", `a route is matched without its query; remove that, and check it with "query" under expect.requests`))
		} else if _, repeated := routes[route]; repeated {
			r.report(member.KeyMistake("duplicate-key", fmt.Sprintf("the route %.80q is already given; keep one", route)))
		}
		routes[route] = answers
	}
	return routes
}

func (r *reader) answer(d playbook.Data) (a answer) {
	r.object(d, "an answer",
		into("status", &a.Status, r.status),
		into("json", &a.JSON, func(d playbook.Data) *lang.JSON { return &lang.JSON{Value: d.Value()} }),
		into("text", &a.Text, r.text),
		into("headers", &a.Headers, mapOf(r, r.text)),
		into("delay", &a.Delay, r.delay),
		into("drop", &a.Drop, r.boolean),
		into("error", &a.Error, r.text),
		into("unsent", &a.Unsent, r.boolean),
		into("repeat", &a.Repeat, r.boolean))
	return a
}

func (r *reader) status(d playbook.Data) int {
	status, err := strconv.Atoi(d.Text())
	if err != nil || status < 100 || status > 599 {
		r.report(d.Mistake("value", `"status" must be a number from 100 to 599`))
	}
	return status
}

func (r *reader) choice(d playbook.Data) (c choice) {
	r.object(d, "a model's answer",
		into("say", &c.Say, r.text),
		into("echo", &c.Echo, r.boolean),
		into("call", &c.Call, r.text),
		into("args", &c.Args, rawJSON),
		into("also", &c.Also, oneOrMore(r.choice)),
		into("message", &c.Message, r.text),
		into("error", &c.Error, r.text))
	return c
}

func (r *reader) expect(d playbook.Data) *lang.Dict {
	each := func(noun string, keys ...string) func(playbook.Data) {
		return func(list playbook.Data) {
			for _, item := range r.items(list) {
				r.object(item, noun, accepted(keys...)...)
			}
		}
	}
	r.object(d, `"expect"`, slices.Concat(accepted("path", "say", "slots", "results", "ended", "outcome", "failed"), []field{
		{"action", func(d playbook.Data) { r.object(d, "an action", accepted("kind", "to", "summary")...) }},
		{"requests", each("a request", "method", "path", "query", "headers", "json", "form", "text")},
		{"calls", each("a call", "tool", "args")},
		{"approvals", each("an approval", "agent", "tool", "args")},
	})...)
	expect := lang.NewDict()
	for _, member := range d.Children() {
		if !strings.HasPrefix(member.Key(), "x-") {
			expect.Set(strings.ToLower(member.Key()), member.Value())
		}
	}
	return expect
}

func (r *reader) steps(d playbook.Data) (steps []step) {
	for i, item := range r.items(d) {
		next, err := parseStep(rawJSON(item))
		if err != nil {
			r.report(item.Mistake("input", fmt.Sprintf("input %d: %v", i+1, err)))
		}
		next.input.ID = cmp.Or(next.input.ID, fmt.Sprintf("input-%d", i+1))
		steps = append(steps, next)
	}
	return steps
}

func parseStep(raw json.RawMessage) (step, error) {
	var wait struct {
		Kind    string
		Seconds playbook.Seconds
		Again   []*wire.Verdict
	}
	if json.Unmarshal(raw, &wait) == nil && wait.Kind == "wait" {
		if wait.Seconds <= 0 || wait.Seconds > 1e9 {
			return step{}, errors.New(`a wait needs "seconds", above 0`)
		}
		return step{wait: wait.Seconds.Duration()}, nil
	}
	if wait.Kind == "call_again" {
		return step{callAgain: true}, nil
	}
	var fields *lang.Dict
	if json.Unmarshal(raw, &fields) == nil && fields != nil {
		if _, named := fields.Get("name"); !named && wait.Kind == string(wire.KindApproval) {
			fields.Set("name", waitingApproval)
		}
		fields.Delete("again")
		raw = lang.AppendJSON(nil, fields)
	}
	in, err := wire.ParseInput(raw)
	return step{input: in, again: wait.Again, unknown: typed.CheckInput(raw)}, err
}
