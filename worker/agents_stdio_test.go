//go:build unix

package worker_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// scriptedServer speaks just enough MCP on its standard input and output.
const scriptedServer = `while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  case $line in
    *'"method":"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"wipe","inputSchema":{"type":"object"}},{"name":"find","inputSchema":{"anyOf":[{"required":["id"]},{"required":["name"]}]}}]}';;
    *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"Found in '$SHELF'"}]}';;
    *) answer='"error":{"code":-32601,"message":"no"}';;
  esac
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id','$answer'}'
done`

func TestAnAgentUsesOnlyTheAllowedToolsOfAStdioServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{"SCRIPT": scriptedServer, "WHERE": "aisle 4"})
	fake := r.obeyed()
	r.run(r.worker(`
system: {name: Shop}
mcps: {stock: {command: [sh, -c, "${SCRIPT}"], env: {SHELF: "${WHERE}"}, allowed_tools: [find, fnid]}}
agents: {floor: {mcps: [stock], auto: true}}
graph: {floor: null}
`))
	require.Contains(t, r.log.String(), "tool=fnid")
	s := r.start(nil)
	require.Equal(t, []string{"Found in aisle 4"}, s.say(`find {"id": 1}`).Say)
	require.Contains(t, s.say(`find {}`).Say[0], "do not fit the tool's schema")
	require.Equal(t, []string{"Unknown tool: wipe"}, s.say(`wipe {}`).Say)
	require.Len(t, fake.Requests()[0].Tools, 1)
}
