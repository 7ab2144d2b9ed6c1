package calls

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// Report sums calls up.
type Report struct {
	Totals
	// Versions has each playbook's latest version first.
	Versions []*Version `json:"versions"`
}

// Totals count calls. A call is open until it has ended.
type Totals struct {
	Calls    int            `json:"calls"`
	Open     int            `json:"open"`
	Failed   int            `json:"failed"`
	Outcomes map[string]int `json:"outcomes"`
}

// Version is the calls of one version of a playbook. Those of the first release name no version.
type Version struct {
	Playbook string `json:"playbook"`
	Version  string `json:"version"`
	Totals
	// First and Last are when its first and last calls began, and Latest is the id of the last.
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Latest string    `json:"latest"`
	// Checkpoints has those where most callers left first.
	Checkpoints []*Checkpoint `json:"checkpoints"`
	Tools       []*Tool       `json:"tools"`
	// Untallied counts the calls that are over, and have no figures for checkpoints and tools.
	Untallied int `json:"untallied"`

	checkpoints map[string]*Checkpoint
	tools       map[string]*Tool
}

// Checkpoint counts the calls that entered one, and those whose callers hung up or went idle there.
type Checkpoint struct {
	Checkpoint string `json:"checkpoint"`
	Reached    int    `json:"reached"`
	Dropped    int    `json:"dropped"`
}

// Tool counts the attempts at one. Its times are to two significant digits.
type Tool struct {
	Tool     string `json:"tool"`
	Attempts int    `json:"attempts"`
	Failed   int    `json:"failed"`
	Unknown  int    `json:"unknown"`
	// Timed counts the attempts that were sent.
	Timed int   `json:"timed"`
	P50   int64 `json:"p50_ms"`
	P95   int64 `json:"p95_ms"`
	Max   int64 `json:"max_ms"`

	ms map[int64]int
}

// Report sums up the calls that f picks.
func (s Store) Report(ctx context.Context, f Filter) (Report, error) {
	sessions, err := s.Latest(ctx, f)
	return sum(sessions), err
}

// Latest is Find for many sessions, newest first. It goes by Temporal's list alone, unless f needs more.
func (s Store) Latest(ctx context.Context, f Filter) ([]client.Info, error) {
	if f = s.byHash(ctx, f); f.asksWorker() || f.OldKey {
		sessions, _, err := s.Find(ctx, f, 0)
		return sessions, err
	}
	picked, err := s.lastRuns(ctx, f)
	// A run that a reset has replaced stays in the list, and may match where its successor does not.
	if wider := (Filter{Playbook: f.Playbook, Since: f.Since}); err == nil && f != wider {
		var all map[string]client.Info
		all, err = s.lastRuns(ctx, wider)
		maps.DeleteFunc(picked, func(id string, run client.Info) bool { return all[id].RunID != run.RunID })
	}
	return slices.SortedFunc(maps.Values(picked), func(a, b client.Info) int {
		return cmp.Or(b.Started.Compare(a.Started), strings.Compare(a.ID, b.ID))
	}), err
}

// lastRuns returns, by session, the last of the runs that f picks.
func (s Store) lastRuns(ctx context.Context, f Filter) (runs map[string]client.Info, err error) {
	earliest := f.earliest()
	err = s.withQuery(f, func(query string) error {
		runs = map[string]client.Info{}
		for run, err := range s.Client.List(ctx, query) {
			if err != nil {
				return err
			}
			if other, seen := runs[run.ID]; !run.Started.Before(earliest) && (!seen || replaces(run, other)) {
				runs[run.ID] = run
			}
		}
		return nil
	})
	return runs, err
}

// replaces reports whether a is a later run than b. One that a reset replaced closed no later than the reset.
func replaces(a, b client.Info) bool {
	if a.Closed.IsZero() != b.Closed.IsZero() {
		return a.Closed.IsZero()
	}
	return cmp.Or(a.Closed.Compare(b.Closed), a.Started.Compare(b.Started)) > 0
}

func sum(sessions []client.Info) Report {
	r := Report{Totals: Totals{Outcomes: map[string]int{}}, Versions: []*Version{}}
	versions := map[[2]string]*Version{}
	for _, call := range sessions {
		if t := call.Tally; t != nil && call.Version == "" { // the namespace lacks search attributes
			call.Playbook, call.Version, call.Outcome, call.Checkpoint = t.Playbook, t.Version, string(t.Outcome), t.Checkpoint
		}
		key := [2]string{call.Playbook, call.Version}
		if versions[key] == nil {
			versions[key] = &Version{
				Playbook: call.Playbook, Version: call.Version, Totals: Totals{Outcomes: map[string]int{}}, First: call.Started,
				checkpoints: map[string]*Checkpoint{}, tools: map[string]*Tool{},
			}
			r.Versions = append(r.Versions, versions[key])
		}
		r.add(call)
		versions[key].add(call)
	}
	for _, v := range r.Versions {
		v.finish()
	}
	slices.SortFunc(r.Versions, func(a, b *Version) int {
		return cmp.Or(strings.Compare(a.Playbook, b.Playbook), b.First.Compare(a.First), strings.Compare(a.Version, b.Version))
	})
	return r
}

// NoOutcome stands for that of a call which never started, or whose terminal checkpoint names none.
const NoOutcome = "none"

// outcomeOf is empty for a call that is open.
func outcomeOf(call client.Info) string {
	switch {
	case call.Outcome != "":
		return call.Outcome
	case call.Status == client.Running:
		return ""
	case call.Status == client.Completed, call.Status == client.Failed:
		return NoOutcome
	}
	return strings.ToLower(string(call.Status))
}

func (t *Totals) add(call client.Info) {
	if t.Calls++; call.Status == client.Failed || call.FailedTool != "" {
		t.Failed++
	}
	if outcome := outcomeOf(call); outcome == "" {
		t.Open++
	} else {
		t.Outcomes[outcome]++
	}
}

func (v *Version) add(call client.Info) {
	if v.Totals.add(call); call.Started.Before(v.First) {
		v.First = call.Started
	}
	if call.Started.After(v.Last) {
		v.Last, v.Latest = call.Started, call.ID
	}
	at := func(ref string) *Checkpoint {
		if v.checkpoints[ref] == nil {
			v.checkpoints[ref] = &Checkpoint{Checkpoint: ref}
		}
		return v.checkpoints[ref]
	}
	if call.Tally == nil {
		if outcomeOf(call) != "" {
			v.Untallied++
		}
		return
	}
	for _, ref := range call.Tally.Reached {
		at(ref).Reached++
	}
	if outcome := call.Tally.Outcome; outcome == wire.OutcomeHangup || outcome == wire.OutcomeIdle {
		// An agent's caller may leave before entering any node.
		if left := call.Tally.Checkpoint; left != "" {
			at(left).Dropped++
		}
	}
	for name, tally := range call.Tally.Tools {
		if v.tools[name] == nil {
			v.tools[name] = &Tool{Tool: name, ms: map[int64]int{}}
		}
		t := v.tools[name]
		t.Attempts, t.Failed, t.Unknown = t.Attempts+tally.Attempts, t.Failed+tally.Failed, t.Unknown+tally.Unknown
		for ms, n := range tally.MS {
			t.ms[ms], t.Timed = t.ms[ms]+n, t.Timed+n
		}
	}
}

func (v *Version) finish() {
	v.Checkpoints = slices.AppendSeq([]*Checkpoint{}, maps.Values(v.checkpoints))
	slices.SortFunc(v.Checkpoints, func(a, b *Checkpoint) int {
		return cmp.Or(b.Dropped-a.Dropped, b.Reached-a.Reached, strings.Compare(a.Checkpoint, b.Checkpoint))
	})
	v.Tools = []*Tool{}
	for _, name := range slices.Sorted(maps.Keys(v.tools)) {
		t := v.tools[name]
		t.P50, t.P95, t.Max = t.percentile(50), t.percentile(95), t.percentile(100)
		v.Tools = append(v.Tools, t)
	}
}

// percentile is the least time within which that share of the attempts were answered.
func (t *Tool) percentile(p int) int64 {
	within := 0
	for _, ms := range slices.Sorted(maps.Keys(t.ms)) {
		if within += t.ms[ms]; within*100 >= t.Timed*p {
			return ms
		}
	}
	return 0
}
