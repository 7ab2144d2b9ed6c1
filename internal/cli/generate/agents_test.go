package generate_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/generate"
	"github.com/offstage/offstage/playbook"
)

const marina = `
system: {name: Marina}
defaults: {model: {provider: openai, name: m}}
mcps: {berths: {url: "${BERTHS}", auth: true}}
tools: {launch: null, spare: null}
resolvers: {tide: {scope: shared}, skipper: null}
hooks: {on_run_start: [{ref: "audit:log"}], on_run_end: [{ref: "audit:log"}, {plugin: mail, method: send}]}
orchestrators: {desk: {resolvers: [tide], prompts: {system: prompts/desk.md, orchestrator: ../outside.md}}}
agents: {crane: {resolvers: [tide, skipper], tools: [launch], mcps: [berths], protected: true, prompts: {system: prompts/desk.md}}}
graph: {desk: {crane: null}}
`

func TestAnAgentFileGetsAllThatItNames(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "agents.yaml")
	write(t, path, marina)
	generated := func() []string {
		p, diagnostics := playbook.LoadDraft(path)
		require.NoError(t, diagnostics.Err())
		items, err := generate.Write(p, path, dir)
		require.NoError(t, err)
		var lines []string
		for _, item := range items {
			lines = append(lines, string(item.Action)+" "+item.What+" "+filepath.Base(item.Path))
		}
		return lines
	}
	require.Equal(t, []string{
		"create worker main.go",
		"create registry registry.go",
		"create function launch launch_tool.go",
		"ignore function spare .",
		"create headers for MCP server berths berths_headers.go",
		"create resolver tide tide_resolver.go",
		"create resolver skipper of crane crane_skipper_resolver.go",
		"create hook audit:log audit_log_hook.go",
		"create hook mail.send mail_send_hook.go",
		"create access check access_check.go",
		"create prompt of desk desk.md",
		"skip prompt of desk outside.md",
	}, generated())
	require.NoFileExists(t, filepath.Join(dir, "../outside.md"))
	_, diagnostics := playbook.Load(path)
	require.ErrorContains(t, diagnostics.Err(), "still a stub")

	write(t, filepath.Join(dir, "prompts/desk.md"), "Mine.")
	require.NotContains(t, strings.Join(generated(), "\n"), "create")
	require.Equal(t, "Mine.", read(t, filepath.Join(dir, "prompts/desk.md")))

	berths := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(berths.Close)
	write(t, path, strings.NewReplacer("../outside.md", "prompts/desk.md", "${BERTHS}", berths.URL).Replace(marina))
	startWorker(t, dir) // it would refuse the file if any stub were missing
}

func TestAHookStandsInForAHeaderProvider(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "agents.yaml")
	write(t, path, strings.Replace(marina, "on_run_start", "before_mcp_request", 1))
	p, diagnostics := playbook.LoadDraft(path)
	require.NoError(t, diagnostics.Err())
	items, err := generate.Write(p, path, dir)
	require.NoError(t, err)
	require.Contains(t, items, generate.Item{Action: generate.Ignore, What: "headers for MCP server berths", Note: "the file's before_mcp_request hook gives them"})
	require.NoFileExists(t, filepath.Join(dir, "berths_headers.go"))
}
