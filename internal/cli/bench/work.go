package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

const (
	token    = "a-token-for-the-mock"
	slowTool = 100 * time.Millisecond
	// checkpoints is the size of the playbook, padded to that of a real one.
	checkpoints = 50
)

// work is what one turn does.
type work struct {
	name  string
	tools []request
}

type request struct {
	method, path string
	runOnce      bool
}

var (
	get, post = request{method: http.MethodGet, path: "/item"}, request{method: http.MethodPost, path: "/order"}
	slowGet   = request{method: http.MethodGet, path: "/slow/item"}
	unevenGet = request{method: http.MethodGet, path: "/uneven/item"}

	noTool     = work{name: "none"}
	mixed      = work{"mixed", []request{get, get, post}}
	threePosts = work{"posts", []request{post, post, post}}
	onePost    = work{"post", []request{post}}
	once       = work{"once", []request{{method: http.MethodPost, path: "/order", runOnce: true}}}
	slow       = work{"slow", []request{slowGet, slowGet, {method: http.MethodPost, path: "/slow/order"}}}
	// uneven keeps a turn from always ending at the same point between two of the baseline's polls.
	uneven  = work{"uneven", []request{unevenGet, unevenGet, {method: http.MethodPost, path: "/uneven/order"}}}
	stalled = work{"stalled", []request{{method: http.MethodGet, path: "/stall"}}}
)

// input is an utterance with a verdict that writes a slot and sets off the work.
func (w work) input(id string) wire.Input {
	return wire.Input{
		ID: id, Kind: wire.KindUtterance, Text: "Yes, the one I asked about earlier, please.",
		Verdict: &wire.Verdict{Slots: wire.Values{"name": "Ines " + id}, Advance: "call." + w.name},
	}
}

// mock is the backend of both designs.
type mock struct {
	// slept is the time that its answers have taken.
	slept atomic.Int64
}

func (m *mock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	began := time.Now()
	switch speed, _, _ := strings.Cut(req.URL.Path[1:], "/"); speed {
	case "slow":
		time.Sleep(slowTool)
	case "uneven":
		time.Sleep(slowTool - pollEvery/2 + rand.N(pollEvery))
	case "stall":
		time.Sleep(5 * time.Second)
	}
	m.slept.Add(int64(time.Since(began)))
	_, _ = io.WriteString(w, `{"id": 812, "state": "open", "price": 40.0, "items": [{"sku": "a-1", "left": 3}, {"sku": "b-2", "left": 0}]}`)
}

// benchPlaybook waits at call.ask, and comes back there after each piece of work.
func benchPlaybook() (*playbook.Playbook, error) {
	works := []work{mixed, threePosts, onePost, once, slow, uneven, stalled}
	var rules, stages, tools, pipelines strings.Builder
	for _, w := range works {
		fmt.Fprintf(&rules, "{when: the caller asks for %[1]s, to: call.%[1]s}, ", w.name)
		fmt.Fprintf(&stages, "    - {id: %[1]s, pipeline: %[1]s, say_verbatim: 'Done, {{ slots.name }}.', advance_when: [{when: pipeline.ok, judge: expr, to: call.ask}]}\n", w.name)
		fmt.Fprintf(&pipelines, "- id: %s\n  steps:\n", w.name)
		for i, r := range w.tools {
			body := ""
			if r.method == http.MethodPost {
				body = "name: '{{ slots.name }}'"
			}
			fmt.Fprintf(&pipelines, "  - {tool: %s_%d}\n", w.name, i)
			fmt.Fprintf(&tools, "- {id: %[1]s_%[2]d, store_response_as: %[1]s_%[2]d, method: %[3]s, url: '{{ env.BASE }}%[4]s', run_once: %[5]t,"+
				" headers: {Authorization: 'Bearer {{ env.TOKEN }}'}, body: {%[6]s}}\n", w.name, i, r.method, r.path, r.runOnce, body)
		}
	}
	for i := range checkpoints - len(works) - 1 {
		fmt.Fprintf(&stages, "    - {id: other_%[1]d, goal: Settle detail %[1]d, slots: {detail_%[1]d: {required: true}},"+
			" guidance: 'Ask {{ slots.name }} for detail %[1]d.{%% if slots.detail_%[1]d %%} Read it back.{%% endif %%}',"+
			" advance_when: [{when: it is settled, to: call.ask, requires: [detail_%[1]d]}]}\n", i)
	}
	p, diagnostics := playbook.Parse("bench.yaml", fmt.Appendf(nil, `
persona: You take orders for a small shop.
env: {BASE: "${BASE}", TOKEN: %s}
journeys:
  call:
    checkpoints:
    - {id: ask, gate: soft, guidance: "Ask {{ slots.name }} what they need.", slots: {name: {}}, advance_when: [%s]}
%stools:
%spipelines:
%s`, token, rules.String(), stages.String(), tools.String(), pipelines.String()))
	return p, diagnostics.Err()
}
