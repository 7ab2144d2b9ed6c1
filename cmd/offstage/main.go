// Command offstage runs playbooks as durable Temporal sessions, and checks,
// tests, drives and replays them. docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/internal/cli/printer"
)

const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: envconfig.EnvLookupOS}
	os.Exit(a.run(ctx, os.Args[1:]))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "offstage",
		Short: "Run the tools behind voice and chat agents as durable Temporal workflows",
		Long: "offstage runs the tools behind voice and chat agents as durable Temporal workflows.\n\n" +
			"Start with `offstage demo`, which needs no keys and no network.",
		SilenceErrors: true, SilenceUsage: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID, cmd.PersistentPreRunE = title, a.begin
			root.AddCommand(cmd)
		}
	}
	group("Run:",
		a.demoCommand(),
		a.devCommand(),
		a.consoleCommand(),
		a.chatCommand(),
		a.workerCommand(),
		a.serveCommand(),
		a.keygenCommand(),
		a.benchCommand(),
	)
	group("Work with sessions:",
		a.sessionCommand(),
		a.replayCommand(),
		a.reportCommand(),
	)
	group("Write playbooks:",
		a.validateCommand(),
		a.testCommand(),
		a.evalCommand(),
		a.inspectCommand(),
		a.graphCommand(),
		a.schemaCommand(),
		a.generateCommand(),
	)
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "", "debug, info, warn or error (default info, and warn for Temporal's own lines)")
	root.PersistentFlags().StringVar(&a.logFormat, "log-format", "text", "text or json")
	return root
}

// run executes a command line, and returns its exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errReported):
		return exitFailed
	case is[usageError](err) || a.log == nil:
		fmt.Fprintf(a.stderr, "offstage: %s\nRun `%s --help` for usage.\n", printer.EscapeLines(err.Error()), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	a.complain(err)
	return exitFailed
}

// begin runs ahead of every command's own work. It makes the check that cobra would
// leave until after it, so any error before there is a log is one of usage.
func (a *app) begin(cmd *cobra.Command, _ []string) error {
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	return a.setUpLogs()
}

func init() { cobra.EnableCommandSorting = false }
