package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/offstage/offstage/internal/cli/printer"
)

// app is one run of the command, and all of the process that it may touch.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            envconfig.EnvLookup

	logLevel, logFormat string
	// log is for our own lines, and temporalLog for the SDK's and the server's.
	log, temporalLog *slog.Logger
}

// errReported fails a command that has already printed why.
var errReported = errors.New("failed")

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// takes accepts from least to most arguments; a negative most sets no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s %s", cmd.Parent().CommandPath(), cmd.Use)
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q: %s %s", args[most], cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// untilStopped adapts a command that runs until a signal ends ctx. That is
// success, even if the command was still starting.
func untilStopped(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
}

func (a *app) getenv(name string) string {
	value, _ := a.env.LookupEnv(name)
	return value
}

// complain prints an error. Diagnostics keep the form that editors recognise.
func (a *app) complain(err error) {
	prefix := "offstage: "
	if is[diagnosticsError](err) {
		prefix = ""
	}
	fmt.Fprintln(a.stderr, prefix+printer.EscapeLines(err.Error()))
}

// printf prints a result. Its arguments may hold anyone's text.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.stdout, printer.EscapeLines(fmt.Sprintf(format, args...)))
}

// printer prints turns and events as results.
func (a *app) printer() *printer.Printer { return printer.New(a.stdout) }

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func (a *app) printJSON(v any) error {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(a.stdout, printer.EscapeJSON(b.String()))
	return err
}

// conclude ends a check whose text form has been printed already.
func (a *app) conclude(ok, asJSON bool, report any) error {
	if asJSON {
		if err := a.printJSON(report); err != nil {
			return err
		}
	}
	if !ok {
		return errReported
	}
	return nil
}

// count gives "1 tool" or "2 tools".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
