package scenario

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// ExportOptions say where an exported scenario and its playbook are.
type ExportOptions struct {
	// Playbook is the path of the playbook's file. Without one, the scenario holds the session's snapshot.
	Playbook string
	// Folder is where the scenario will be saved. With one, it names Playbook by a relative path.
	Folder string
}

// Exported is a real call as a scenario.
type Exported struct {
	YAML string `json:"yaml"`
	// Departure says where the scenario first departs from the real call, if it does.
	Departure string `json:"departure,omitempty"`
}

// Export writes a call as a scenario, with stand-ins for its secrets, and checks that it passes.
func Export(ctx context.Context, call *replay.Recording, o ExportOptions) (Exported, error) {
	r := recorded{call, newStandIns(call)}
	first, err := r.play(ctx, call.Playbook, inOrder)
	if err != nil {
		return Exported{}, err
	}
	r.stand.learnRequests(slices.Concat(first.world.requests, first.world.calls), variables(call.Playbook.Env, call.Env))
	doc := lang.NewDict()
	book, err := r.exportedPlaybook(o, doc)
	if err != nil {
		return Exported{}, err
	}
	p, _, err := r.best(ctx, book, inOrder, asHeard, onTime)
	if err != nil {
		return Exported{}, err
	}
	if err := r.write(p, doc); err != nil {
		return Exported{}, err
	}
	if o.Playbook == "" {
		doc.Set("snapshot", snapshotOf(book))
	}
	exported := Exported{Departure: r.stand.known.Speech(r.departure(p))}
	about := []string{"A real call, with stand-ins for its secrets."}
	if exported.Departure != "" {
		about = append(about, "It is not quite the same: "+exported.Departure+".")
	}
	if exported.YAML, err = writeYAML(doc, about); err != nil {
		return Exported{}, err
	}
	return exported, passes(ctx, filepath.Join(o.Folder, "exported.yaml"), exported.YAML)
}

// exportedPlaybook returns the playbook that the scenario is to run, and names its file in doc.
func (r recorded) exportedPlaybook(o ExportOptions, doc *lang.Dict) (*playbook.Playbook, error) {
	if o.Playbook == "" {
		return r.stand.playbook(r.Playbook)
	}
	book, diagnostics := playbook.Load(o.Playbook)
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	r.stand.learnPlaybook(book, nil)
	path, err := filepath.Abs(o.Playbook)
	if err == nil && o.Folder != "" {
		var folder string
		if folder, err = filepath.Abs(o.Folder); err == nil {
			path, err = filepath.Rel(folder, path)
		}
	}
	doc.Set("file", filepath.ToSlash(path))
	return book, err
}

func passes(ctx context.Context, path, text string) error {
	data, diagnostics := playbook.ParseData(path, []byte(text))
	s, err := load(path, data, diagnostics)
	if err != nil {
		return fmt.Errorf("the call cannot be written as a scenario: %w", err)
	}
	report, err := s.Run(ctx)
	if err == nil && len(report.Differences) > 0 {
		err = fmt.Errorf("the call's scenario does not pass:\n%s", strings.Join(report.Differences, "\n"))
	}
	return err
}

// put sets a field, unless its value is empty.
func put(d *lang.Dict, key string, v lang.Value) {
	if lang.Truthy(v) {
		d.Set(key, v)
	}
}

// write puts in doc what was played, with only the answers that were asked for.
func (r recorded) write(p *played, doc *lang.Dict) error {
	f, tools, models := p.file, lang.NewDict(), lang.NewDict()
	for _, key := range sortedKeys(f.Tools) {
		put(tools, key, each(f.Tools[key][:min(len(f.Tools[key]), p.world.served[key])], answer.written))
	}
	for _, node := range sortedKeys(p.world.asked) {
		choices := f.Model[node]
		for len(choices) < p.world.asked[node] {
			choices = append(choices, choice{Error: "the real call did not ask this"})
		}
		put(models, node, each(choices[:p.world.asked[node]], choice.written))
	}
	doc.Set("now", f.Now.Format(time.RFC3339))
	put(doc, "env", valueOf(f.Env))
	put(doc, "session", valueOf(f.Session))
	put(doc, "slots", valueOf(f.Slots))
	put(doc, "access", lang.List(f.Access))
	put(doc, "resolvers", valueOf(f.Resolvers))
	put(doc, "model", models)
	put(doc, "tools", tools)
	expect, err := r.expect(p)
	doc.Set("inputs", each(f.Steps, p.writtenStep)).Set("expect", expect)
	return err
}

func each[T any](items []T, write func(T) *lang.Dict) []lang.Value {
	list := make([]lang.Value, len(items))
	for i, item := range items {
		list[i] = write(item)
	}
	return list
}

func seconds(d time.Duration) lang.Value { return lang.WholeNumbers(d.Seconds()) }

func (a answer) written() *lang.Dict {
	d := lang.NewDict()
	put(d, "unsent", a.Unsent)
	put(d, "repeat", a.Repeat)
	put(d, "drop", a.Drop)
	put(d, "status", int64(a.Status))
	put(d, "error", a.Error)
	put(d, "delay", seconds(a.Delay))
	put(d, "headers", valueOf(a.Headers))
	if put(d, "text", a.Text); a.JSON != nil {
		d.Set("json", a.JSON.Value)
	}
	return d
}

func (c choice) written() *lang.Dict {
	d := lang.NewDict()
	put(d, "say", c.Say)
	put(d, "call", c.Call)
	put(d, "args", valueOf(c.Args))
	put(d, "also", each(c.Also, choice.written))
	put(d, "error", c.Error)
	return d
}

func (p *played) writtenStep(s step) *lang.Dict {
	if s.wait > 0 {
		return lang.NewDict().Set("kind", "wait").Set("seconds", seconds(s.wait))
	}
	in := s.input
	if i := slices.IndexFunc(p.session.turns, func(t replay.Turn) bool { return t.Input.ID == in.ID }); i >= 0 {
		in.FromVersion = p.session.turns[i].Input.FromVersion
	}
	if !slices.ContainsFunc(p.file.Steps, func(other step) bool { return other.input.Name == in.ID }) {
		in.ID = ""
	}
	if in.Name == waitingApproval {
		in.Name = ""
	}
	d := dict(valueOf(in))
	put(d, "again", valueOf(s.again))
	return d
}

// expect is what the played call did.
func (r recorded) expect(p *played) (lang.Value, error) {
	got, err := observed(p.session.engine.State(), p.session.events)
	if err != nil {
		return nil, err
	}
	expect := lang.NewDict()
	take := func(names ...string) {
		for _, name := range names {
			expect.Set(name, lang.Field[lang.Value](got, name))
		}
	}
	say, action := spoken(p.session.turns)
	take("path")
	if expect.Set("say", lang.List(say)); p.Playbook.Agents == nil {
		take("slots")
	}
	put(expect, "approvals", approvals(p.session.events))
	expect.Set("requests", each(p.world.requests, func(request lang.Value) *lang.Dict {
		d := lang.NewDict()
		for key, value := range dict(request).All() {
			if key != "headers" && (key != "query" || lang.Truthy(value)) {
				d.Set(key, value)
			}
		}
		return d
	}))
	put(expect, "calls", p.world.calls)
	if take("ended", "outcome", "failed"); action != nil && action.Kind == wire.ActionTransfer {
		expect.Set("action", trimAction(action, lang.NewDict().Set("to", nil)))
	}
	// A playbook's file may spell a secret out, and the rest differs from run to run.
	address := strings.TrimPrefix(p.world.server.URL, "http://")
	passing := strings.NewReplacer(p.world.server.URL, anyText, address, anyText, playedID, anyText)

	return mapText(expect, func(text string) string {
		masked := r.stand.known.Substitute(text)
		return passing.Replace(lang.Text(secret.Relabel(text, masked, func(lang.Value) string { return anyText })))
	}), nil
}
