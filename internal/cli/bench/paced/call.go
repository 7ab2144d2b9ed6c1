package paced

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Setup says what a call is to measure.
type Setup struct {
	// Contestant is who answers it, and Against the contestant that its ratios are to, if any.
	Contestant string `json:"contestant"`
	Against    string `json:"against"`
	Speed      Speed  `json:"speed"`
	// Fixed means that each step's reply is a fixed line, and not the model's words.
	Fixed bool `json:"fixed"`
}

// Call is one playing of a script. Its ID is the name of its model, and of its playbook.
type Call struct {
	Setup
	ID      string  `json:"id"`
	Script  *Script `json:"script"`
	Backend string  `json:"backend"`

	mu      sync.Mutex
	events  []Event
	prompts []string
}

// Event is something that happened in a call, At seconds after 1970.
type Event struct {
	At   float64 `json:"at"`
	Kind string  `json:"kind"`
	Text string  `json:"text"`

	// A model's request has its prompt, and how many bytes of that had been seen.
	prompt string
	seen   int
}

// The kinds of event. A voice loop may add others, for the timeline.
const (
	Speaking  = "caller speaks"
	Interim   = "interim"
	Quiet     = "last sound"
	Predicted = "end predicted"
	Final     = "final"
	// Said is text that is handed to speech synthesis.
	Said     = "said"
	Asked    = "model asked"
	Answered = "model done"
	Dropped  = "model dropped"
	Sent     = "backend asked"
)

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Note records an event that happens now.
func (c *Call) Note(kind, text string) { c.add(Event{At: seconds(time.Now()), Kind: kind, Text: text}) }

func (c *Call) add(events ...Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, events...)
}

// Playbook is the script's, with this call's model and backend.
func (c *Call) Playbook() []byte {
	text := c.Script.playbook
	if !c.Fixed {
		text = fixedLine.ReplaceAllString(text, "")
	}
	return fmt.Appendf(nil, "%s\nllm: {provider: openai, model: %s}\nenv: {API: %q}\n", text, c.ID, c.Backend)
}

// turn is what happened from the caller's first sound until their next turn.
type turn struct {
	events []Event
	// from is when the wait began, and useful when the reply's first word was said.
	from, useful          float64
	calls, prompt, cached int
}

func (t turn) waitMS() float64 { return 1000 * (t.useful - t.from) }

// turns times each from its event of the kind from. It fails unless the call went as the script says.
func (c *Call) turns(from string) ([]turn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	slices.SortStableFunc(c.events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	all := []turn{{}}
	for _, e := range c.events {
		if e.Kind == Speaking {
			all = append(all, turn{})
		}
		t := &all[len(all)-1]
		switch t.events = append(t.events, e); e.Kind {
		case from:
			t.from = e.At
		case Asked:
			t.calls, t.prompt, t.cached = t.calls+1, t.prompt+len(tokens(e.prompt)), t.cached+len(tokens(e.prompt[:e.seen]))
		}
	}
	opening, all := all[0], all[1:]
	for i := range min(len(all), len(c.Script.Turns)) {
		if err := all[i].check(c.Script.Turns[i]); err != nil {
			return nil, fmt.Errorf("%s, turn %d of %s: %w\n%s", c.Contestant, i+1, c.Script.Name, err, all[i].timeline())
		}
	}
	if len(all) != len(c.Script.Turns) {
		return nil, fmt.Errorf("%s took %d of the %d turns of %s", c.Contestant, len(all), len(c.Script.Turns), c.Script.Name)
	}
	all[0].calls, all[0].prompt, all[0].cached = all[0].calls+opening.calls, all[0].prompt+opening.prompt, all[0].cached+opening.cached
	return all, nil
}

// check finds the reply among what was said, and sees that each request was made: a write only once, and after the final words.
func (t *turn) check(want Turn) error {
	var said string
	var times []float64 // of each byte of it
	sent, final := map[string]int{}, false
	for _, e := range t.events {
		switch e.Kind {
		case Final:
			final = true
		case Said:
			text := strings.Join(strings.Fields(e.Text), "")
			said, times = said+text, append(times, slices.Repeat([]float64{e.At}, len(text))...)
		case Sent:
			if sent[e.Text]++; !strings.HasPrefix(e.Text, "GET ") && (!final || sent[e.Text] > 1) {
				return fmt.Errorf("%s was sent early or twice", e.Text)
			}
		}
	}
	at := strings.Index(said, strings.Join(strings.Fields(want.Reply), ""))
	if at < 0 {
		return fmt.Errorf("the caller did not hear %q", want.Reply)
	}
	t.useful = times[at]
	for _, r := range cmp.Or(want.Step, &Step{}).Requests {
		if sent[r.Method+" "+r.Path] == 0 {
			return fmt.Errorf("%s %s was not sent", r.Method, r.Path)
		}
	}
	return nil
}

// timeline gives the milliseconds from the start of the wait. Of the useful words it shows only the first piece.
func (t turn) timeline() string {
	var b strings.Builder
	for _, e := range t.events {
		if e.Kind != Said || t.useful == 0 || e.At <= t.useful {
			fmt.Fprintf(&b, "%6.0f  %-14s %s\n", 1000*(e.At-t.from), e.Kind, e.Text)
		}
	}
	return b.String()
}
