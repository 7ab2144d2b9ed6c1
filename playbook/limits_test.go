package playbook_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/playbook"
)

// repeat formats line with i and i+1 for each i below n.
func repeat(n int, line string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(strings.NewReplacer("$i", fmt.Sprint(i), "$j", fmt.Sprint(i+1)).Replace(line))
	}
	return out.String()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestHostileFilesAreRefusedInLittleMemory(t *testing.T) {
	routers := repeat(12, "  - {id: r$i, name: r, node_type: router, edges: ["+
		strings.Repeat("{id: e, condition: c, target_node_id: r$j}, ", 20)+"]}\n")
	for name, c := range map[string]struct{ text, code string }{
		"oversized":     {minimal + "#" + strings.Repeat("x", 4<<20), "too-large"},
		"deep YAML":     {minimal + "x-deep: " + nested(100), "too-deep"},
		"deeper YAML":   {"x-deep: " + nested(1<<20), "too-deep"},
		"deep block":    {strings.Repeat("- ", 1<<20) + "x", "too-deep"},
		"deep JSON":     {`{"x-deep": ` + nested(100) + "}", "too-deep"},
		"deep by alias": {"x-0: &a0 []\n" + repeat(120, "x-$j: &a$j [*a$i]\n"), "too-deep"},
		"alias bomb":    {"x-0: &a0 [x]\n" + repeat(40, "x-$j: &a$j [*a$i, *a$i, *a$i, *a$i]\n"), "too-large"},
		"merge bomb":    {"x-0: &a0 {k: v}\n" + repeat(40, "x-$j: &a$j {<<: [*a$i, *a$i, *a$i]}\n"), "too-large"},
		"text bomb":     {"x-a: &a " + strings.Repeat("x", 1<<16) + "\nx-b: [" + strings.Repeat("*a, ", 100) + "]", "too-large"},
		"alias cycle":   {"x-a: &a [*a]", "syntax"},
		"router bomb": {"system_prompt: x\ninitial_node: a\nnodes:\n  - {id: a, name: a, edges: [{id: e, condition: c, target_node_id: r0}]}\n" +
			routers + "  - {id: r12, name: end}", "too-large"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			data := []byte(c.text)
			runtime.ReadMemStats(&before)
			p, found := playbook.Parse("p", data)
			runtime.ReadMemStats(&after)
			assert.Nil(t, p)
			require.Len(t, found, 1, found.String())
			assert.Equal(t, c.code, found[0].Code)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(128<<20))
		})
	}
}

func TestFilesAtTheLimitsLoad(t *testing.T) {
	parse(t, minimal+"x-deep: "+nested(99))
	parse(t, minimal+"#"+strings.Repeat("x", 4<<20-len(minimal)-1))
}

func FuzzParse(f *testing.F) {
	for _, path := range files(f, "testdata/valid/*.yaml", "testdata/diagnostics/*.yaml", "testdata/diagnostics/*.json") {
		f.Add(read(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, found := playbook.Parse("p", data)
		require.Equal(t, found.Err() != nil, p == nil)
		for _, d := range found {
			require.Positive(t, min(d.Line, d.Column), d)
			require.NotContains(t, d.Message, "\n")
		}
		if p == nil {
			return
		}
		restored := new(playbook.Playbook)
		require.NoError(t, json.Unmarshal([]byte(snapshot(t, p)), restored))
		require.Equal(t, snapshot(t, p), snapshot(t, restored))
		require.NotNil(t, p.Checkpoint(p.Initial))
		for _, c := range p.Checkpoints {
			for _, r := range c.Rules {
				require.NotNil(t, p.Checkpoint(r.To))
			}
		}
	})
}

// BenchmarkParse loads each kind of file at 1 MiB and at nearly 4, where
// linear time shows as the same MB/s.
func BenchmarkParse(b *testing.B) {
	const head = "journeys:\n  j:\n    checkpoints:\n"
	for _, c := range []struct {
		name, head, line, tail string
		fails                  bool
	}{
		{name: "valid", head: head, tail: "    - {id: c$i, terminal: true}\n", line: `    - id: c$i
      guidance: "Ask for the {{ slots.s$i | default('next') }} detail, politely and briefly."
      slots: {s$i: {type: int, description: A number that the caller gives}}
      advance_when: [{when: the caller has answered, to: j.c$j, requires: [s$i]}]
`},
		{name: "mistakes", head: head, fails: true,
			line: "    - {id: c$i, gaol: x, gate: firm, guidance: '{{ 1 + }}', advance_when: [{when: x, to: j.d$i}]}\n"},
		{name: "one-line-json", head: `{"journeys": {"j": {"checkpoints": [`, tail: `{"id": "z"}]}}}`, fails: true,
			line: `{"id": "c$i", "guidance": "{{ 1 + }}"},`},
		{name: "one-broken-say", head: "playbook:\n- id: a\n  say: |\n", line: strings.Repeat(" ", 24) + "{{ name$i }} and a stray {% in" + strings.Repeat(" some more words", 40) + "\n"},
		{name: "wide-mapping", head: minimal + "env:\n", line: "  KEY_$i: value\n"},
		{name: "graph", head: "system_prompt: x\ninitial_node: n0\nnodes:\n", tail: "- {id: n$i, name: n, is_final: true}\n",
			line: "- {id: n$i, name: n, instruction: 'Hello {{name}}', edges: [{id: e, condition: c, target_node_id: n$j}]}\n"},
	} {
		for _, mib := range []int{1, 4} {
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, mib), func(b *testing.B) {
				n := mib << 20 / (len(c.line) + 4*strings.Count(c.line, "$") + 1)
				data := []byte(c.head + repeat(n, c.line) + strings.ReplaceAll(c.tail, "$i", fmt.Sprint(n)))
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					p, found := playbook.Parse("p", data)
					require.Equal(b, c.fails, p == nil)
					b.ReportMetric(float64(len(found)), "diagnostics")
				}
			})
		}
	}
}
