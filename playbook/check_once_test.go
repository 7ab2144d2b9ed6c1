package playbook_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/playbook"
)

func TestRunOnceChecks(t *testing.T) {
	const text = `
journeys:
  j:
    checkpoints:
      - {id: ask, slots: {n: {}}, advance_when: [{when: pays, to: j.pay}, {when: waits, to: j.wait}]}
      - {id: pay, pipeline: pay, on_failure: j.end, advance_when: [{when: pipeline.ok, judge: expr, to: j.end}]}
      - {id: wait, advance_when: [{when: done, to: j.end}]}
      - {id: end, terminal: true}
tools:
  - {id: look, url: "http://b.test/"}
  - {id: pay, method: POST, url: "http://b.test/", %s}
pipelines: [{id: pay, steps: [%s]}]
%s`
	const once, refusing, per = "run_once: true", "run_once: true, refused: [402]", `run_once: true, once_per: "{{ slots.n }}"`
	for _, c := range []struct{ keys, steps, rest, want string }{
		{once, "{tool: pay}", "", ""},
		{once, "{tool: look, on: {failed: j.ask}}, {tool: pay}", "", ""},
		{once, "{tool: pay, on: {failed: j.wait}}", "", ""},
		{refusing, "{tool: pay, on: {http_402: j.ask}}", "", ""},
		{once, "{tool: pay, on: {http_402: j.ask, repeat: j.end}}", "", ""},
		{once, "{tool: pay, on: {http_402: j.ask}}", "", "no-repeat"},
		{refusing, "{tool: pay, on: {failed: j.ask}}", "", "no-repeat"},
		{once, "{tool: pay}, {tool: look, on: {failed: j.ask}}", "", "no-repeat"},
		{once, "{tool: pay}, {tool: pay}", "", "no-repeat"},
		{once, "{tool: pay, on: {failed: j.wait}}", "interrupts: [{id: i, when: starts over, to: j.ask}]", "no-repeat"},
		{once, "{tool: pay}", "handlers: [{id: h, on: webhook.due, pipeline: pay}]", "no-repeat"},
		{per, "{tool: pay}", "", "no-repeat"},
		{per, "{tool: pay, on: {repeat: continue}}", "", ""},

		{refusing, "{tool: pay, on: {http_402: {retry: 1}, failed: {retry: 1}}}", "", ""},
		{refusing, "{tool: pay, on: {http_409: {retry: 1}}}", "", "retry-run-once"},
		{"refused: [402]", "{tool: pay, on: {repeat: j.end}}", "", "no-effect"},
		{"run_once: true, once_per: slots.n", "{tool: pay, on: {repeat: j.end}}", "", "once-per"},
		{once, "{tool: pay, on: {repeat: {retry: 1}}}", "", "value"},
		{`once_per: "{{ slots.n }}"`, "{tool: pay}", "", "value"},
		{"refused: [200]", "{tool: pay}", "", "value"},
	} {
		_, diagnostics := playbook.Parse("t.yaml", fmt.Appendf(nil, text, c.keys, c.steps, c.rest))
		var codes []string
		for _, d := range diagnostics {
			codes = append(codes, d.Code)
		}
		assert.Equal(t, slices.DeleteFunc([]string{c.want}, func(code string) bool { return code == "" }), append([]string{}, codes...), "%+v\n%s", c, diagnostics)
	}
}
