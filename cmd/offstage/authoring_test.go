package main

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

func TestBadUsageExitsWithTwo(t *testing.T) {
	s := newShell(t)
	for line, message := range map[string]string{
		"frobnicate":                               `unknown command "frobnicate"`,
		"session":                                  "needs one of",
		"session frobnicate":                       `unknown command "frobnicate"`,
		"keygen extra":                             `unexpected argument "extra"`,
		"validate":                                 "an argument is missing",
		"validate --fast a.yaml":                   "unknown flag: --fast",
		"keygen --log-level loud":                  "use debug, info, warn or error",
		"keygen --log-format xml":                  "use text or json",
		"eval":                                     "[expr template] is required",
		"eval --expr 1 --template x":               "none of the others",
		"eval --template x --mode song":            "use tool or speech",
		"worker a/x.yaml b/x.json":                 `both named "x"`,
		"worker =a.yaml":                           "is not FILE or NAME=FILE",
		"worker a.yaml --model gpt":                "is not PROVIDER/NAME",
		"graph a.yaml one --session two":           "not both",
		"session list --limit -1":                  "cannot be negative",
		"session start a --slot party":             "NAME=TEXT",
		"session start a --slots [1]":              "must be a JSON object",
		"session send id":                          "either as JSON or with flags",
		`session send id {"kind":"end"} --text hi`: "either as JSON or with flags",
		`session send id {"kind":`:                 "invalid JSON",
		`session send id {"kind":"end","text":1}`:  `"text" cannot be a JSON number`,
		"session send id --kind shout":             `kind is "shout"`,
		"session send id --kind webhook":           `needs a "name"`,
		"session send id --verdict {":              "malformed verdict",
		"session send id --name a --payload {":     "--payload is not JSON",
		"session send id --text hi --slot a=b":     "go in its --verdict",
	} {
		s.refuses(exitUsage, message, strings.Fields(line)...)
	}
	s.piping(strings.Repeat(" ", 300<<10)).refuses(exitUsage, "over the limit of 256 KiB", "session", "send", "id", "-")
}

func TestKeygen(t *testing.T) {
	s := newShell(t)
	key := s.ok("keygen")
	_, err := seal.ParseKeys(key)
	require.NoError(t, err)
	require.NotEqual(t, key, s.ok("keygen"))
}

func TestValidate(t *testing.T) {
	s := newShell(t)
	broken := s.write("broken.yaml", brokenPlaybook)
	odd := s.write("odd.yaml", greeter("Hi")+"colour: blue\n")

	stdout, stderr := s.exits(exitFailed, "validate", broken, bookingFile, "missing.yaml")
	assert.Empty(t, stderr)
	for _, want := range []string{broken + ":4:49: ", broken + ":5:17: ", bookingFile + ": ok\n", "missing.yaml:1:1: cannot read"} {
		assert.Contains(t, stdout, want)
	}
	assert.Contains(t, s.ok("validate", odd), "warning: ")

	stdout, _ = s.exits(exitFailed, "validate", "--strict", "--json", odd)
	report := decode[validation](t, stdout)
	assert.False(t, report.OK)
	require.Len(t, report.Diagnostics, 1)
	assert.Equal(t, playbook.SeverityWarning, report.Diagnostics[0].Severity)
	s.refuses(exitFailed, "a folder with no agents.yaml", "validate", s.dir)
}

func TestValidateKnowsTheSizeLimits(t *testing.T) {
	s := newShell(t)
	noise := make([]byte, 1400<<10)
	rand.Read(noise)
	large := s.write("large.yaml", "journeys: {j: {checkpoints: [{id: a}]}}\npersona: a"+base64.StdEncoding.EncodeToString(noise))
	stdout, _ := s.exits(exitFailed, "validate", large)
	assert.Regexp(t, `large.yaml:1:1: the playbook is \d+ KiB compressed, and a session can hold 1280 KiB \[too-large\]\n$`, stdout)
	stdout, _ = s.exits(exitFailed, "test", s.write("call.yaml", "{file: large.yaml, inputs: []}"))
	assert.Contains(t, stdout, "a session can hold 1280 KiB")

	assert.Contains(t, s.ok("validate", s.write("wordy.yaml", greeter(strings.Repeat("Hi ", 11<<10)))), "over 32 KiB, so it is never said [too-large]")
}

func TestEval(t *testing.T) {
	s := newShell(t)
	context := s.write("context.yaml", "slots: {party: 4, note: \"<a & b>\\t\"}")
	assert.Equal(t, "[4,null]\n", s.ok("eval", "--context", context, "--expr", "[slots.party, slots.time]"))
	assert.Equal(t, "<a & b>\t", s.ok("eval", "--context", context, "--template", "{{ slots.note }}"))
	assert.Equal(t, "[]", s.ok("eval", "--template", "[{{ results.hold.id }}]", "--mode", "speech"))
	s.refuses(exitFailed, "offstage: ", "eval", "--template", "[{{ results.hold.id }}]")
	s.refuses(exitFailed, "character 13 of the expression: arithmetic", "eval", "--expr", "slots.party + 1")
	s.refuses(exitFailed, "must hold an object", "eval", "--expr", "1", "--context", s.write("list.json", "[]"))
}

// The context goes through a file here, which must change none of its values.
func TestEvalPassesTheLanguageCases(t *testing.T) {
	s := newShell(t)
	files, err := filepath.Glob("../../testdata/language/*.jsonl")
	require.NoError(t, err)
	cases := 0
	for _, path := range files {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		for lines := bufio.NewScanner(strings.NewReader(string(data))); lines.Scan(); cases++ {
			c := decode[struct {
				Expr           *string
				Template, Mode string
				Output         string
				Context, Value json.RawMessage
				Error          bool
			}](t, lines.Text())
			args := []string{"eval", "--context", s.write("context.json", string(c.Context))}
			if c.Expr != nil {
				args = append(args, "--expr", *c.Expr)
			} else if args = append(args, "--template", c.Template); c.Mode != "" {
				args = append(args, "--mode", c.Mode)
			}
			switch {
			case c.Error:
				s.exits(exitFailed, args...)
			case c.Expr != nil:
				assert.JSONEq(t, string(c.Value), s.ok(args...), lines.Text())
			default:
				assert.Equal(t, c.Output, s.ok(args...), lines.Text())
			}
		}
	}
	require.GreaterOrEqual(t, cases, 257)
}

func TestInspectGraphAndSchema(t *testing.T) {
	s := newShell(t)
	counts := decode[map[string]any](t, s.ok("inspect", bookingFile, "--json"))
	for name, want := range map[string]int{"checkpoints": 14, "rules": 9, "interrupts": 2, "tools": 7, "pipelines": 4, "handlers": 1} {
		assert.EqualValues(t, want, counts[name], name)
	}
	assert.Regexp(t, `charge_deposit +http POST +run_once, undone by refund_deposit`, s.ok("inspect", bookingFile))
	assert.Regexp(t, `(?s)^desk: 0 orchestrators, 1 agent,.*\nclerk +openai/small\n`, s.ok("inspect", filepath.Dir(writeAgents(s))))
	assert.Regexp(t, `^flowchart TD\n`, s.ok("graph", bookingFile))
	assert.Contains(t, decode[map[string]any](t, s.ok("schema")), "$defs")
	s.refuses(exitFailed, "broken.yaml:4:49: ", "inspect", s.write("broken.yaml", brokenPlaybook))
}

// writeAgents makes desk/agents.yaml and its prompt, and returns the first.
func writeAgents(s shell) string {
	s.write("desk/clerk.md", "You are a clerk.")
	return s.write("desk/agents.yaml", `system: {name: Desk}
defaults: {model: {provider: openai, name: small}}
agents: {clerk: {description: Answers., prompts: {system: clerk.md}}}
graph: {clerk: }
`)
}

func TestScenarios(t *testing.T) {
	s := newShell(t)
	assert.Regexp(t, `every checkpoint and branch was reached\n\n\d+ passed, 0 failed\n$`, s.ok("test", filepath.Dir(bookingFile)))

	greeting := s.write("calls/greeting.yaml", greeter("Hi"))
	good := s.write("calls/good.yaml", "file: greeting.yaml\nexpect: {say: [Hi]}")
	bad := s.write("calls/more/bad.yaml", "file: ../greeting.yaml\nexpect: {say: [Bye]}")
	typo := s.write("calls/typo.yaml", "file: greeting.yaml\nexpect: {sya: []}")
	stdout, _ := s.exits(exitFailed, "test", s.dir)
	assert.Contains(t, stdout, "ok    "+good+"\nFAIL  "+bad+"\n      say[0]:\n        want \"Bye\"\n        got  \"Hi\"\nFAIL  "+typo+"\n")
	assert.Contains(t, stdout, greeting+": no scenario reached\n      rule j.wait -> j.end\n      checkpoint j.end\n")
	assert.Regexp(t, `\n1 passed, 2 failed\n$`, stdout)

	stdout, _ = s.exits(exitFailed, "test", good, bad, "--temporal", "--address", s.env["TEMPORAL_ADDRESS"], "--json")
	run := decode[testRun](t, stdout)
	assert.Equal(t, []int{1, 1}, []int{run.Passed, run.Failed})
	assert.Contains(t, s.ok("session", "list", "--limit", "0"), run.Scenarios[1].Session)

	s.refuses(exitFailed, "no scenario in", "test", t.TempDir())
	s.refuses(exitFailed, "no such file", "test", filepath.Join(s.dir, "missing"))
}

func TestScenariosEmbedAServerWhateverTheEnvironmentSays(t *testing.T) {
	s := newShell(t)
	elsewhere, _ := occupy(t)
	stdout := s.with("TEMPORAL_ADDRESS", elsewhere).ok("test", "--temporal", "../../examples/booking/scenarios/books-a-table.yaml")
	assert.Regexp(t, `\n1 passed, 0 failed\n$`, stdout)
}

func TestScenariosExplainThemselves(t *testing.T) {
	s := newShell(t)
	text := greeter("Hi")
	for i := range 30 {
		text += fmt.Sprintf("      - {id: spare%d, terminal: true}\n", i)
	}
	s.write("greeting.yaml", text)
	call := s.write("call.yaml", "file: greeting.yaml\ninputs: [{kind: utterance, text: Bye, verdict: {advance: j.gone}}]\nexpect: {ended: true}")

	brief, _ := s.exits(exitFailed, "test", call)
	assert.Regexp(t, `likely causes:\n +input-1: ignored: .*j.gone`, brief)
	assert.Contains(t, brief, "j.spare17\n      and 12 more, which --verbose lists\n")
	assert.NotContains(t, brief, "caller  ")

	verbose, _ := s.exits(exitFailed, "test", call, "-v")
	assert.Regexp(t, `agent   Hi\n +· at j.wait\n\ncaller  Bye\n +! ignored: `, verbose)
	assert.Contains(t, verbose, "j.spare29\n")

	report, _ := s.exits(exitFailed, "test", call, "--json")
	assert.Len(t, decode[testRun](t, report).Playbooks[0].Unreached, 32)
}
