//go:build unix

package mcp

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/playbook"
)

// TestStdioChild is the server that the tests below start.
func TestStdioChild(t *testing.T) {
	switch os.Getenv("STDIO_CHILD") {
	case "":
		t.Skip("runs only as a child process")
	case "broken":
		fmt.Fprintln(os.Stderr, "bad key", os.Getenv("API_TOKEN"))
		os.Exit(1)
	case "lingering":
		conn, err := net.Dial("tcp", os.Getenv("PARENT"))
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	s := mcptest.Tools(0)
	mcptest.Add(s, "env", answering(mcptest.Text(strings.Join(os.Environ(), " "))))
	mcptest.Add(s, "die", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		os.Exit(1)
		return nil, nil
	})
	mcptest.Add(s, "spawn", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		cmd := exec.Command(os.Args[0], os.Args[1:]...)
		cmd.Env = append(os.Environ(), "STDIO_CHILD=lingering")
		return mcptest.Text("started"), cmd.Start()
	})
	_ = s.Run(t.Context(), &sdk.StdioTransport{})
	os.Exit(0)
}

func stdioRig(t *testing.T, mode string, env ...playbook.EnvVar) *mcpRig {
	r := newMCPRig(t, playbook.MCPServer{
		Command: []string{os.Args[0], "-test.run=^TestStdioChild$"},
		Env:     append(env, playbook.EnvVar{Name: "STDIO_CHILD", Value: mode}, playbook.EnvVar{Name: "API_TOKEN", Value: "${GIVEN}"}),
	})
	r.env = map[string]string{"GIVEN": "planted-child-token"}
	return r
}

func TestStdioServer(t *testing.T) {
	t.Setenv("OFFSTAGE_KEY", "planted-sealing-key")
	r := stdioRig(t, "serve")
	require.Equal(t, []string{"die", "echo", "env", "spawn"}, r.discover())
	require.Equal(t, `{"z":1,"id":9007199254740993}`, dataText(r.callAs("ada", "echo", `{"z":1,"id":9007199254740993}`)))
	env := dataText(r.call("env"))
	require.Contains(t, env, "PATH=")
	require.Contains(t, env, "API_TOKEN=***")
	require.NotContains(t, env, "OFFSTAGE_KEY")

	require.Equal(t, "outcome unknown: the connection was lost", r.call("die").Error)
	r.works()
}

func TestStdioServerThatCannotStart(t *testing.T) {
	result := stdioRig(t, "broken").call("echo")
	require.True(t, result.Unsent)
	require.Contains(t, result.Error, "it wrote: bad key ***")
	require.Contains(t, newMCPRig(t, playbook.MCPServer{Command: []string{t.TempDir() + "/absent"}}).call("echo").Error, "no such file")
}

func TestStdioChildrenStopWithTheWorker(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	r := stdioRig(t, "serve", playbook.EnvVar{Name: "PARENT", Value: listener.Addr().String()})
	require.True(t, r.call("spawn").OK)
	grandchild, err := listener.Accept()
	require.NoError(t, err)
	defer grandchild.Close()

	r.mcp.Close()
	require.NoError(t, grandchild.SetDeadline(time.Now().Add(20*time.Second)))
	_, err = grandchild.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, "not sent: the worker is stopping", r.call("echo").Error)
}
