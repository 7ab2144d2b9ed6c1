package send_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

func TestEachBackendIsBounded(t *testing.T) {
	p, diagnostics := playbook.Parse("t.yaml", []byte(`
journeys: {j: {checkpoints: [{id: a}]}}
mcps: {stock: {url: "http://stock.test"}, manuals: {url: "http://manuals.test"}}
tools:
  - {id: search, url: "http://a.test/search"}
  - {id: charge, method: POST, url: "http://a.test:80/charge"}
  - {id: elsewhere, url: "http://b.test/"}
  - {id: quote, type: function}
  - {id: score, type: function}
  - {id: part, type: mcp, server: stock}
  - {id: manual, type: mcp, server: manuals}`))
	require.NoError(t, diagnostics.Err())

	// inBubble gives test a clock of its own, and calls that hang until their timeouts if asked to.
	inBubble := func(name string, test func(t *testing.T, call func(id string) tool.Result, hang func(id string, n int))) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sender := func(ctx context.Context, a send.Attempt) tool.Result {
					if a.Step == "hang" {
						<-ctx.Done()
					}
					return tool.Result{OK: true}
				}
				runner := &send.Runner{Senders: map[playbook.ToolType]send.Sender{playbook.HTTP: sender, playbook.Function: sender, playbook.MCP: sender}}
				run := func(id, step string) tool.Result {
					return runner.Run(t.Context(), tool.Call{Tool: p.Tool(id), Step: step, Scope: lang.NewDict()}, "session")
				}
				test(t, func(id string) tool.Result { return run(id, "") }, func(id string, n int) {
					for range n {
						go run(id, "hang")
					}
					synctest.Wait()
				})
			})
		})
	}

	for hung, healthy := range map[string]string{"search": "elsewhere", "quote": "score", "part": "manual"} {
		inBubble(fmt.Sprint("a burst of ", hung), func(t *testing.T, call func(string) tool.Result, hang func(string, int)) {
			hang(hung, 511)
			require.True(t, call(hung).OK)
			hang(hung, 1)
			require.Equal(t, tool.Result{Unsent: true, Error: "not sent: its backend is overloaded: this worker has 512 calls waiting for it"}, call(hung))
			require.True(t, call(healthy).OK)
		})
	}
	inBubble("slow calls", func(t *testing.T, call func(string) tool.Result, hang func(string, int)) {
		hang("search", 63)
		time.Sleep(2 * time.Second)
		hang("search", 1)
		require.True(t, call("search").OK)
		time.Sleep(2 * time.Second)
		require.True(t, call("search").Unsent)
		require.True(t, call("charge").OK, "none of its own calls is slow")
		hang("charge", 1)
		time.Sleep(2 * time.Second)
		require.True(t, call("charge").Unsent)
		time.Sleep(time.Minute)
		require.True(t, call("search").OK, "they have timed out")
	})
}
