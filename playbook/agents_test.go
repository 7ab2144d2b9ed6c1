package playbook_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/offstage/offstage/playbook"
)

const (
	agentFile = "testdata/agents/agents.yaml"
	starter   = "../../shared/corpus/extra/starter/agents.yaml"
	oneAgent  = "system: {name: s}\ngraph: {a: null}\n"
)

func TestAgentFileLowersToTheModel(t *testing.T) {
	p, found := playbook.Load(agentFile)
	require.Empty(t, found.String())
	golden(t, "testdata/agents/agents.model", snapshot(t, p))

	restored := new(playbook.Playbook)
	require.NoError(t, json.Unmarshal([]byte(snapshot(t, p)), restored))
	assert.Empty(t, differences(p, restored))

	summary, err := json.MarshalIndent(p.Summary(), "", " ")
	require.NoError(t, err)
	golden(t, "testdata/agents/agents.summary", string(summary)+"\n")
}

func TestSchemaCoversAgentFiles(t *testing.T) {
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(playbook.Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	validate := func(text string) error {
		var doc any
		require.NoError(t, yaml.Unmarshal([]byte(text), &doc))
		return resolved.Validate(doc)
	}
	assert.NoError(t, validate(string(read(t, agentFile))))
	assert.Error(t, validate(oneAgent+"agents: {a: {autto: true}}"))
	assert.Error(t, validate("system: {name: s}\nagents: {a: null}"))
}

func TestExtrasStarterLoadsCleanly(t *testing.T) {
	if _, err := os.Stat(starter); err != nil {
		t.Skip("Extra's starter is not beside the checkout")
	}
	p, found := playbook.Load(starter)
	require.Empty(t, found.String())
	s := p.Summary()
	assert.Equal(t, []int{3, 4, 4, 1, 1}, []int{s.Agents.Orchestrators, s.Agents.Agents, len(s.Agents.Hooks), s.Tools, len(s.Servers)})
}

func TestTheGraphHasOneRoot(t *testing.T) {
	for graph, want := range map[string]string{"{a: null, b: null}": `one root, which is "a"`, "{}": "empty mapping", "[a]": "must be a mapping", "": `needs "graph"`} {
		_, found := playbook.Parse("a.yaml", []byte("system: {name: s}\nagents: {a: null, b: null}\ngraph: "+graph))
		assert.ErrorContains(t, found.Err(), want)
	}
}

func TestPromptFiles(t *testing.T) {
	dir := t.TempDir()
	path, prompt := filepath.Join(dir, "agents.yaml"), filepath.Join(dir, "a.md")
	require.NoError(t, os.WriteFile(path, []byte(oneAgent+"agents: {a: {prompts: {system: a.md}}}"), 0o600))
	refused := func(want string, draftLoads bool) {
		t.Helper()
		_, found := playbook.Load(path)
		require.ErrorContains(t, found.Err(), want)
		draft, _ := playbook.LoadDraft(path)
		assert.Equal(t, draftLoads, draft != nil)
	}
	refused("agents.yaml:3:32: there is no file", true)
	for text, want := range map[string]string{
		playbook.PromptStub + "\n": "still a stub", "caf\xe9": "not UTF-8", strings.Repeat("x", 256<<10+1): "larger than 256 KiB",
	} {
		require.NoError(t, os.WriteFile(prompt, []byte(text), 0o600))
		refused(want, want == "still a stub")
	}
}

func TestFillReplacesKnownVariablesOnce(t *testing.T) {
	p := playbook.Prompt{Text: "{{a}} {{ b }} {{c}} {{ a | upper }}"}
	assert.Equal(t, "{{b}} $1 {{c}} {{ a | upper }}", p.Fill(map[string]string{"a": "{{b}}", "b": "$1"}))
}

func TestSecretValuesAreRefusedAndNamesAreNot(t *testing.T) {
	load := func(text string) playbook.Diagnostics {
		_, found := playbook.Parse("a.yaml", []byte(oneAgent+"tools: {api_key_token: null}\nagents: {a: {tools: [api_key_token], description: '"+text+"'}}"))
		return found
	}
	for _, text := range []string{
		"password: hunter2", "API-KEY=hunter2", "https://me:hunter2@host/", "sk-hunter2hunter2hunter2", "xoxb-hunter2hunter2",
		"ghp_hunter2hunter2hunter2", "AKIAHUNTER2HUNTER2AB", "-----BEGIN RSA PRIVATE KEY-----",
	} {
		found := load(text)
		assert.ErrorContains(t, found.Err(), "[secret]", text)
		assert.NotContains(t, strings.ToLower(found.String()), "hunter2")
	}
	for _, text := range []string{"Resets a password: requires an email.", "risk-assessment-and-scoring", "https://host/?token=${TOKEN}"} {
		assert.Empty(t, load(text).String())
	}
}

func TestTheManualsAgentFileLoadsCleanly(t *testing.T) {
	_, example, _ := strings.Cut(string(read(t, "../docs/agents.md")), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	path := filepath.Join(t.TempDir(), "agents.yaml")
	require.NoError(t, os.WriteFile(path, []byte(example), 0o600))
	_, found := playbook.LoadDraft(path)
	assert.Empty(t, found.String())
}
