package playbook_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/offstage/offstage/playbook"
)

var update = flag.Bool("update", false, "rewrite the expected files under testdata")

const (
	corpus = "../../shared/corpus/superdialog"
	// minimal is the least that loads with no warning.
	minimal = "journeys: {j: {checkpoints: [{id: a}]}}\n"
)

func files(t testing.TB, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	return paths
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func parse(t testing.TB, text string) *playbook.Playbook {
	t.Helper()
	p, found := playbook.Parse("test.yaml", []byte(text))
	require.NoError(t, found.Err())
	return p
}

func snapshot(t testing.TB, p *playbook.Playbook) string {
	t.Helper()
	data, err := json.MarshalIndent(p, "", " ")
	require.NoError(t, err)
	return string(data) + "\n"
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	assert.Equal(t, string(read(t, path)), got)
}

// goodPlaybooks returns, by name, the text of every playbook that must load.
func goodPlaybooks(t testing.TB) map[string][]byte {
	t.Helper()
	all := map[string][]byte{}
	for _, path := range files(t, "../testdata/scenarios/*.json") {
		var scenario struct{ Playbook string }
		require.NoError(t, json.Unmarshal(read(t, path), &scenario))
		if scenario.Playbook != "" {
			all["scenario/"+playbook.Name(path)] = []byte(scenario.Playbook)
		}
	}
	require.GreaterOrEqual(t, len(all), 50)
	for _, path := range files(t, "testdata/valid/*.yaml", corpus+"/*.yaml", corpus+"/*.json") {
		all[filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path)] = read(t, path)
	}
	return all
}

func TestSnapshotsAreFaithfulAndRepeatable(t *testing.T) {
	for name, text := range goodPlaybooks(t) {
		t.Run(name, func(t *testing.T) {
			p := parse(t, string(text))
			data, err := json.Marshal(p)
			require.NoError(t, err)
			restored := new(playbook.Playbook)
			require.NoError(t, json.Unmarshal(data, restored))
			assert.Empty(t, differences(p, restored))
			assert.Equal(t, snapshot(t, p), snapshot(t, parse(t, string(text))))
		})
	}
}

func TestEachFormatLowersToItsModel(t *testing.T) {
	for _, path := range files(t, "testdata/valid/*.yaml") {
		t.Run(playbook.Name(path), func(t *testing.T) {
			p, found := playbook.Load(path)
			if playbook.Name(path) == "graph" { // it covers the one lowering that draws a warning
				require.Len(t, found, 1)
				require.Equal(t, "never-judged", found[0].Code)
			} else {
				require.Empty(t, found.String())
			}
			golden(t, strings.TrimSuffix(path, ".yaml")+".model", snapshot(t, p))
		})
	}
}

func TestDiagnostics(t *testing.T) {
	for _, path := range files(t, "testdata/diagnostics/*.yaml", "testdata/diagnostics/*.json") {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			p, found := playbook.Parse(name, read(t, path))
			golden(t, path+".out", found.String()+"\n")
			assert.Equal(t, found.Err() != nil, p == nil)

			_, crlf := playbook.Parse(name, []byte("\ufeff"+strings.ReplaceAll(string(read(t, path)), "\n", "\r\n")))
			assert.Equal(t, found, crlf)
		})
	}
}

func TestErrLeavesOutTheWarnings(t *testing.T) {
	_, found := playbook.Parse("p.yaml", []byte(minimal+"supervisor: true\n"))
	require.NoError(t, found.Err())
	data, err := json.Marshal(found)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"file": "p.yaml", "line": 2, "column": 1, "severity": "warning", "code": "no-effect",
		"message": "\"supervisor\" has no effect in offstage"}]`, string(data))

	_, found = playbook.Parse("p.yaml", []byte(minimal+"supervisor: true\npersona: []\ninitial: j.b\n"))
	assert.Len(t, found, 3)
	assert.EqualError(t, found.Err(), `p.yaml:3:10: "persona" must be text, but it is a list [type]
p.yaml:4:10: unknown checkpoint "j.b"; did you mean "j.a"? [unknown-checkpoint]`)
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent.yaml")} {
		p, found := playbook.Load(path)
		assert.Nil(t, p)
		require.ErrorContains(t, found.Err(), path+":1:1: cannot read the file: ")
		assert.Equal(t, 1, strings.Count(found.String(), dir))
	}
}

func TestName(t *testing.T) {
	for path, want := range map[string]string{
		"a/booking.yaml": "booking", "visit.simple.yaml": "visit.simple", "flow.json": "flow", "bare": "bare",
		"teams/desk/agents.yaml": "desk", "desk/agents.yml": "desk", "agents.yaml": "playbook",
	} {
		assert.Equal(t, want, playbook.Name(path), path)
	}
}

func TestEncodingsAndLineEndings(t *testing.T) {
	for _, clean := range []string{
		"persona: |\n  Café\n  naïve\n" + minimal,
		"{\n\t\"persona\": \"Café\\nnaïve\\n\",\n\t\"journeys\": {\"j\": {\"checkpoints\": [{\"id\": \"a\"}]}}\n}\n",
	} {
		want := snapshot(t, parse(t, clean))
		assert.Contains(t, want, `Café\nnaïve\n`)
		variants := []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n")}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
			require.NoError(t, err)
			variants = append(variants, wide)
		}
		for _, text := range variants {
			assert.Equal(t, want, snapshot(t, parse(t, text)))
		}

		latin, err := charmap.Windows1252.NewEncoder().String(clean)
		require.NoError(t, err)
		_, found := playbook.Parse("p", []byte(latin))
		require.ErrorContains(t, found.Err(), "save the file as UTF-8")
		assert.Equal(t, 2, found[0].Line)
	}
}

func TestDiagnosticsNeverQuoteSecrets(t *testing.T) {
	const secret = "hunter2"
	tool := minimal + "tools:\n  - id: t\n    url: http://x\n    "
	for _, text := range []string{
		minimal + "env:\n  KEY: *hunter2",
		minimal + "env:\n  KEY: !hunter2",
		minimal + "env:\n  KEY: [hunter2]",
		minimal + "env:\n  KEY: ${hunter2",
		minimal + "env:\n  KEY: 'hunter2",
		minimal + "env:\n  - KEY=hunter2",
		minimal + "env: KEY=hunter2",
		minimal + "env: {KEY: hunter2, KEY: hunter2}",
		minimal + "mcps: {s: {url: 'host/mcp?key=hunter2'}}",
		tool + "headers: 'Authorization: hunter2'",
		tool + "headers: {'Authorization: Bearer hunter2'}",
		tool + "headers: {A: '{{ hunter2 }}'}",
		tool + "headers: {A: '{{ hunter2.x }}'}",
		tool + "headers: {A: '{{ env.hunter2 }}'}",
		tool + "headers: {A: '{{ 1 | hunter2 }}'}",
		tool + "headers: {A: 'x{%hunter2%}'}",
		minimal + "tools: [{id: t, type: mcp, server: 'ftp://u:hunter2@host'}]",
		"system_prompt: x\ninitial_node: a\nnodes: [{id: a, name: a}]\nenv_vars: [{key: K, value: [hunter2]}]",
		"system_prompt: x\ninitial_node: a\nnodes: [{id: a, name: a}]\ntools: [{id: t, type: http, url: u, auth: {type: bearer, token: '{{ 1|hunter2 }}'}}]",
	} {
		_, found := playbook.Parse("p.yaml", []byte(text))
		assert.NotEmpty(t, found, text)
		assert.NotContains(t, found.String(), secret)
	}
}

func TestServersDeclaredByURLAreNamedForTheirHostAlone(t *testing.T) {
	p := parse(t, minimal+`
mcps: {mcp: {command: [run]}}
tools:
  - {id: a, type: mcp, server: "https://me:secret@tools.example:8443/secret?key=secret"}
  - {id: b, type: mcp, server: "https://me:secret@tools.example:8443/secret?key=secret"}
  - {id: c, type: mcp, server: "https://tools.example/other"}
  - {id: d, type: mcp, server: "${URL:-https://secret.example}"}
  - {id: e, type: mcp, server: "https://me:${PASSWORD}@else.example"}
`)
	var servers []string
	for _, tool := range p.Tools {
		servers = append(servers, tool.Server)
		assert.NotNil(t, p.MCPServer(tool.Server))
	}
	assert.Equal(t, []string{"tools.example", "tools.example", "tools.example-2", "mcp-2", "else.example"}, servers)
}

func TestLingerFollowsWebhookHandlersUnlessSet(t *testing.T) {
	handler := minimal + "pipelines: [{id: p, steps: []}]\nhandlers: [{id: h, pipeline: p, on: "
	for text, want := range map[string]playbook.Seconds{
		handler + "timer.x}]":                             0,
		handler + "webhook.x}]":                           300,
		handler + "webhook.x}]\npolicies: {linger: null}": 300,
		handler + "webhook.x}]\npolicies: {linger: 0}":    0,
	} {
		assert.Equal(t, want, parse(t, text).Policies.Linger, text)
	}
}

func TestGoodPlaybooksDrawNoFalseAlarms(t *testing.T) {
	const end = "      - {id: end, terminal: true}\n"
	const head = "journeys:\n  j:\n    checkpoints:\n"
	const pay = "tools: [{id: pay, url: 'http://x', store_response_as: paid, slot_updates: {ref: id}}]\n"
	for name, text := range map[string]string{
		"chat until an interrupt": head + "      - {id: chat}\n" + end + "interrupts: [{id: bye, when: bye, to: j.end}]",
		"wait for a webhook": head + "      - {id: wait, slots: {a: {}}}\n" + end + pay +
			"pipelines: [{id: p, steps: [{tool: pay, on: {ok: j.end}}]}]\nhandlers: [{id: h, on: webhook.paid, pipeline: p}]",
		"failure caught by a result test": head +
			"      - {id: a, pipeline: p, advance_when: [{when: not results.paid.ok, judge: expr, to: j.end}]}\n" + end + pay +
			"pipelines: [{id: p, steps: [{tool: pay}]}]",
		"requirement met by a tool, a rule and a loop": head +
			"      - {id: a, slots: {ref: {authoritative: true}}, advance_when: [{when: x, to: j.end, requires: [ref, n, m]}, {when: y, to: j.b}]}\n" +
			"      - {id: b, slots: {n: {}, m: {authoritative: true}}, advance_when: [{when: z, to: j.a, set: {m: 1}}]}\n" + end + pay,
		"results of offered tools": head +
			"      - {id: a, tools: [f], guidance: '{{ results.f.data }} {% for r in slots.rows %}{{ r.x }}{{ loop.index }}{% endfor %}'}\n" +
			"tools: [{id: f, type: function}]",
	} {
		_, found := playbook.Parse(name, []byte(text))
		assert.Empty(t, found.String())
	}
}

func TestBrokenTagsInProseStayAsText(t *testing.T) {
	p := parse(t, "playbook: [{id: a, say: '{{ slots.name }}, {{ phone if given, else not }}'}]")
	assert.Equal(t, [][]string{{"slots", "name"}}, p.Checkpoints[0].Guidance.Reads())
	assert.Contains(t, p.Checkpoints[0].Guidance.Source(), "phone if given, else not")
}

func TestUpstreamExamples(t *testing.T) {
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("SuperDialog's examples are not beside the checkout")
	}
	_, found := playbook.Load(corpus + "/booking.yaml")
	assert.Empty(t, found.String())

	p, found := playbook.Load(corpus + "/flow_golf_course_booking_ai.json")
	require.NoError(t, found.Err())
	assert.Regexp(t, `the way to "main.offer_nearest_slot" can never be taken`, found.String())
	s := p.Summary()
	assert.Equal(t, []int{51, 123, 1, 25, 8, 2}, []int{s.Checkpoints, s.Rules, s.Interrupts, s.Tools, s.Pipelines, s.Handlers})
}

func TestSummary(t *testing.T) {
	p := parse(t, string(read(t, "testdata/valid/everything.yaml")))
	data, err := json.MarshalIndent(p.Summary(), "", " ")
	require.NoError(t, err)
	golden(t, "testdata/valid/everything.summary", string(data)+"\n")
}

func TestSummaryListsTheVariablesOfAServersEnv(t *testing.T) {
	p := parse(t, `
mcps: {stock: {command: ["${BIN}"], env: {KEY: "${STOCK_KEY}"}}}
journeys: {j: {checkpoints: [{id: a, mcps: [stock]}]}}`)
	assert.Equal(t, []string{"BIN", "STOCK_KEY"}, p.Summary().Variables)
}

// The first example of each format in the manual is a whole playbook.
func TestManualsExamplesLoadCleanly(t *testing.T) {
	examples := 0
	for _, page := range []string{"playbooks.md", "other-formats.md", "background.md"} {
		for _, block := range strings.Split(string(read(t, "../docs/"+page)), "```yaml\n")[1:] {
			text, _, _ := strings.Cut(block, "```")
			if !strings.HasPrefix(text, "tools:") && !strings.HasPrefix(text, "interrupts:") {
				_, found := playbook.Parse(page, []byte(text))
				assert.Empty(t, found.String())
				examples++
			}
		}
	}
	assert.Equal(t, 5, examples)
}
