package generate_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/generate"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const repairs = `
journeys: {j: {checkpoints: [{id: a, on_enter: [quote], tools: [requote, run-test, run_test, main, 3d_linux, odd]}]}}
mcps: {stock: {url: "${STOCK}", auth: true}}
tools:
  - id: quote
    type: function
    description: "Prices a repair.\n*/ func broken("
    args: {fault: {required: true, type: enum, values: [flat, chain]}, bike_id: {type: int}, bike-id: {type: array}}
  - {id: requote, type: function, name: quote, args: {reason: {required: true}}}
  - {id: run-test, type: python}
  - {id: run_test, type: function}
  - {id: main, type: function}
  - {id: 3d_linux, type: function}
  - {id: odd, type: function, args: {"a,` + "`" + `b": {}}}
  - {id: spare, type: function}
  - {id: score, type: function, task_queue: python}
`

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func run(t *testing.T, dir, book string) ([]string, error) {
	t.Helper()
	path := filepath.Join(dir, "repairs.yaml")
	write(t, path, book)
	p, diagnostics := playbook.Load(path)
	require.NoError(t, diagnostics.Err())
	items, err := generate.Write(p, path, dir)
	var lines []string
	for _, item := range items {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(item.Action, item.What, strings.TrimPrefix(item.Path, dir+string(filepath.Separator)), item.Note)), " "))
	}
	return lines, err
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	const mine = "package main\nfunc main() { worker.Func(w, \"main\", f) }\nfunc quoteTool() {}\n"
	write(t, filepath.Join(dir, "mine.go"), mine)
	write(t, filepath.Join(dir, "odd_tool.go"), "package main\n")
	lines, err := run(t, dir, repairs)
	require.NoError(t, err)
	require.Equal(t, []string{
		"skip worker mine.go call registerAll(w) before the worker starts",
		"create registry registry.go",
		"create function quote quote2_tool.go",
		"create function run-test run_test_tool.go",
		"create function run_test run_test2_tool.go",
		"skip function main mine.go",
		"create function 3d_linux x_3d_linux_tool.go",
		"skip function odd odd_tool.go the file exists, but does not seem to have it",
		"ignore function spare nothing calls it",
		"ignore function score it runs on the task queue python",
		"create headers for MCP server stock stock_headers.go",
	}, lines)
	require.Equal(t, "package main\n", read(t, filepath.Join(dir, "odd_tool.go")))
	require.Contains(t, read(t, filepath.Join(dir, "quote2_tool.go")), "BikeID  int64  `json:\"bike_id,omitempty\"`")

	lines, err = run(t, dir, strings.Replace(repairs, "odd]", "odd, spare]", 1))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(strings.Join(lines, "\n"), "create"), lines)
	require.Contains(t, lines, "create function spare spare_tool.go")
}

func TestAnotherPackageIsRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "lib.go"), "package lib\n")
	_, err := run(t, dir, repairs)
	require.ErrorContains(t, err, "is in package lib")
}

func TestGeneratedCodeRunsInAFreshModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := run(t, dir, repairs)
	require.NoError(t, err)
	stub := filepath.Join(dir, "quote_tool.go")
	write(t, stub, strings.Replace(read(t, stub), "// TODO", `if args.BikeID == 7 { return map[string]any{"for": args.Fault}, nil } //`, 1))

	ctx, queue := startWorker(t, dir)
	c, err := client.New(testserver.Client(t), client.Options{TaskQueue: queue})
	require.NoError(t, err)
	turn, err := c.Start(ctx, queue, "repairs", wire.Values{"fault": "flat", "bike_id": "7"})
	require.NoError(t, err)
	require.Contains(t, turn.ToolsUsed(), "quote [local] succeeded")
	turn, err = c.Session(queue).Send(ctx, wire.Input{Kind: wire.KindUtterance, Text: "Go on.", Verdict: &wire.Verdict{Call: &wire.Call{Tool: "odd"}}})
	require.NoError(t, err)
	require.Contains(t, turn.ToolsUsed(), "not sent: odd is not written yet")
}

// startWorker builds dir as a module of its own, and runs it until the test ends.
func startWorker(t *testing.T, dir string) (_ context.Context, queue string) {
	t.Helper()
	// The checkout's own requirements are in the module cache, so this needs no network.
	const module = "github.com/offstage/offstage"
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	write(t, filepath.Join(dir, "go.sum"), read(t, filepath.Join(root, "go.sum")))
	write(t, filepath.Join(dir, "go.mod"), strings.Replace(read(t, filepath.Join(root, "go.mod")), module, "repairs", 1)+
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root))
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", "worker.exe", ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	queue = testserver.TaskQueue(t)
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "worker.exe"), "-task-queue", queue)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "OFFSTAGE_KEY=" + worker.NewKey(), "TEMPORAL_ADDRESS=" + testserver.Address(t)}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed
		t.Log(stderr.String())
	})
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Contains(t, line, "ready")
	return ctx, queue
}
