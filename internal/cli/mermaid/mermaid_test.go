package mermaid_test

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/mermaid"
	"github.com/offstage/offstage/playbook"
)

var update = flag.Bool("update", false, "rewrite the expected files under testdata")

func everything(t *testing.T) *playbook.Playbook {
	t.Helper()
	p, found := playbook.Load("../../../playbook/testdata/valid/everything.yaml")
	require.NoError(t, found.Err())
	return p
}

func TestGraph(t *testing.T) {
	const path = "testdata/everything.mmd"
	got := mermaid.Graph(everything(t), nil)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestPathIsHighlighted(t *testing.T) {
	got := mermaid.Graph(everything(t), []playbook.Ref{
		"trip.hello", "trip.choose", "help.faq", "trip.choose", "trip.pay", "trip.choose", "since.removed",
	})
	var links, taken []string
	for line := range strings.Lines(got) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "->") {
			links = append(links, line)
		}
		if rest, ok := strings.CutPrefix(line, "linkStyle "); ok {
			for index := range strings.SplitSeq(strings.Fields(rest)[0], ",") {
				i, err := strconv.Atoi(index)
				require.NoError(t, err)
				taken = append(taken, links[i])
			}
		}
	}
	assert.ElementsMatch(t, []string{
		`start --> c1`,
		`c1 -->|"auto"| c0`,
		`any -.->|"The caller asks something else<br/>then resumes"| c4`,
		`c4 -.-> c0`,
		`c0 -->|"a member has chosen<br/>needs sailing, member"| c2`,
		`p0s0 -->|"http_409"| c0`,
	}, taken)
	assert.Contains(t, got, "class c0,c1,c2,c4 taken\n")
}

func TestAuthorsTextIsEscaped(t *testing.T) {
	p, found := playbook.Parse("p", []byte(`journeys: {j: {checkpoints: [
  {id: end, advance_when: [{when: "a \"b\" | c\n%% <i>d</i> #1; `+"`e`"+` é", to: 'j."]-->x'}]},
  {id: '"]-->x', terminal: true}]}}`))
	require.NoError(t, found.Err())
	assert.Equal(t, `flowchart TD
  start(("start"))
  c0["<b>end</b>"]
  c1(["<b>#34;#93;#45;#45;#62;x</b>"])
  start --> c0
  c0 -->|"a #34;b#34; #124; c #37;#37; #60;i#62;d#60;/i#62; #35;1#59; #96;e#96; é"| c1
`, mermaid.Graph(p, nil))
}

func TestBackgroundWorkIsDrawn(t *testing.T) {
	p, found := playbook.Parse("desk.yaml", []byte(`
journeys: {j: {checkpoints: [{id: a, pipeline: look}]}}
tools: [{id: t, url: "https://a.example", say_while: Looking}]
pipelines: [{id: look, background: true, steps: [{tool: t}], say: {en: Found, es: Hallado}, say_failed: Lost}]
handlers: [{id: last, on: session.end, pipeline: look}]
`))
	require.NoError(t, found.Err())
	for _, want := range []string{`["look (background)"]`, `says meanwhile: Looking"`, `>"says: Found"]`, `>"says if it fails: Lost"]`, `h0[/"session.end"/]`} {
		assert.Contains(t, mermaid.Graph(p, nil), want)
	}
}
