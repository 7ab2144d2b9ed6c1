package paced

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Report holds the median turn of each kind, for each script and Setup.
type Report struct {
	// The first three are in the order in which they were first met.
	scripts     []*Script
	speeds      []Speed
	contestants []string
	against     map[string]string
	medians     map[entry][]turn
}

type entry struct {
	script, contestant string
	speed              Speed
	fixed              bool
}

// NewReport times each wait from the event of the kind from. It fails if any call left its script.
func NewReport(calls []*Call, from string) (*Report, error) {
	r := &Report{against: map[string]string{}, medians: map[entry][]turn{}}
	played := map[entry][][]turn{}
	for _, c := range calls {
		turns, err := c.turns(from)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(r.scripts, func(s *Script) bool { return s.Name == c.Script.Name }) {
			r.scripts = append(r.scripts, c.Script)
		}
		r.speeds, r.contestants, r.against[c.Contestant] = appendNew(r.speeds, c.Speed), appendNew(r.contestants, c.Contestant), c.Against
		e := entry{c.Script.Name, c.Contestant, c.Speed, c.Fixed}
		played[e] = append(played[e], turns)
	}
	for e, calls := range played {
		for i := range calls[0] {
			slices.SortFunc(calls, func(a, b []turn) int { return cmp.Compare(a[i].waitMS(), b[i].waitMS()) })
			r.medians[e] = append(r.medians[e], calls[len(calls)/2][i])
		}
	}
	return r, nil
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Wait is one contestant's median for a kind of turn.
type Wait struct {
	Turn, Contestant, Against string
	// ReferenceMS is the wait with Against, or else zero.
	MS, ReferenceMS float64

	// wordedMS is the wait with Against when its model words what is here a fixed line.
	wordedMS float64
	turn     turn
}

// rows has a row for each kind of turn and reply, and in it a Wait for each contestant.
func (r *Report) rows(s *Script, speed Speed) (rows [][]Wait) {
	for i, t := range s.Turns {
		median := func(contestant string, fixed bool) turn {
			if turns := r.medians[entry{s.Name, contestant, speed, fixed}]; turns != nil {
				return turns[i]
			}
			return turn{}
		}
		for _, fixed := range []bool{false, true} {
			if fixed && t.Step == nil {
				continue
			}
			var row []Wait
			for _, name := range r.contestants {
				w := Wait{Turn: t.Kind, Contestant: name, Against: r.against[name], turn: median(name, fixed)}
				if w.MS, w.ReferenceMS = w.turn.waitMS(), median(w.Against, fixed).waitMS(); fixed {
					w.wordedMS = median(w.Against, false).waitMS()
				}
				if t.Step != nil {
					w.Turn += ": " + replies[fixed]
				}
				row = append(row, w)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

var replies = map[bool]string{false: "model's words", true: "fixed line"}

// Waits lists every figure that has a reference.
func (r *Report) Waits() (waits []Wait) {
	for _, s := range r.scripts {
		for _, speed := range r.speeds {
			for _, w := range slices.Concat(r.rows(s, speed)...) {
				if w.Turn = fmt.Sprintf("%s (%s)", w.Turn, speed); w.Against != "" {
					waits = append(waits, w)
				}
			}
		}
	}
	return waits
}

func (w Wait) String() string {
	text := fmt.Sprintf("%.0f ms", w.MS)
	if w.ReferenceMS > 0 {
		text += fmt.Sprintf(", %.2fx", w.MS/w.ReferenceMS)
	}
	if w.wordedMS > 0 {
		text += fmt.Sprintf(" (%.2fx)", w.MS/w.wordedMS)
	}
	return text
}

// Tables gives Markdown: for each script and speed, the waits and then what a whole call asked of the model.
func (r *Report) Tables() string {
	var b strings.Builder
	line := func(cells []string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | ")) }
	for _, s := range r.scripts {
		for _, speed := range r.speeds {
			fmt.Fprintf(&b, "The %s call, at %s:\n\n", s.Name, speed)
			line(append([]string{"Turn"}, r.contestants...))
			b.WriteString(strings.Repeat("|---", len(r.contestants)+1) + "|\n")
			for _, row := range r.rows(s, speed) {
				cells := []string{row[0].Turn}
				for _, w := range row {
					cells = append(cells, w.String())
				}
				line(cells)
			}
			for _, fixed := range []bool{false, true} {
				calls, prompts := []string{"Model calls by turn: " + replies[fixed]}, []string{"Prompt tokens (not cached): " + replies[fixed]}
				for _, name := range r.contestants {
					var each []string
					var prompt, cached int
					for _, t := range r.medians[entry{s.Name, name, speed, fixed}] {
						each, prompt, cached = append(each, fmt.Sprint(t.calls)), prompt+t.prompt, cached+t.cached
					}
					calls, prompts = append(calls, strings.Join(each, ", ")), append(prompts, fmt.Sprintf("%d (%d)", prompt, prompt-cached))
				}
				line(calls)
				line(prompts)
			}
			b.WriteString("\n")
		}
	}
	b.WriteString("A ratio is to the same kind of reply without offstage. One in brackets is to the model's words in place of the fixed line.\n\n")
	return b.String()
}

// Timelines tells each median turn at the first speed.
func (r *Report) Timelines() string {
	var b strings.Builder
	for _, s := range r.scripts {
		for _, w := range slices.Concat(r.rows(s, r.speeds[0])...) {
			fmt.Fprintf(&b, "%s, %s. %s, %s\n\n```text\n%s```\n\n", s.Name, w.Turn, w.Contestant, w, w.turn.timeline())
		}
	}
	return b.String()
}
