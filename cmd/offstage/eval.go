package main

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

func (a *app) evalCommand() *cobra.Command {
	var expr, template, contextPath, mode string
	cmd := &cobra.Command{
		Use:   "eval --expr E | --template T",
		Short: "Try an expression or a template",
		Long: `Print an expression's value as JSON, or a template's text exactly: unescaped,
and with no newline added.

The context is a JSON or YAML object, such as {"slots": {...}, "results": {...}}.`,
		Example: `  offstage eval --expr 'slots.party > 6' --context call.json
  offstage eval --template 'A table for {{ slots.party }}' --context call.json --mode speech`,
		Args: takes(0, 0),
	}
	cmd.Flags().StringVar(&expr, "expr", "", "an expression")
	cmd.Flags().StringVar(&template, "template", "", "a template")
	cmd.Flags().StringVar(&contextPath, "context", "", "`FILE` of the values to read")
	cmd.Flags().StringVar(&mode, "mode", "tool", "tool, where looking inside a missing value fails, or speech, where it prints nothing")
	cmd.MarkFlagsOneRequired("expr", "template")
	cmd.MarkFlagsMutuallyExclusive("expr", "template")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if mode != "tool" && mode != "speech" {
			return usagef("--mode is %q; use tool or speech", mode)
		}
		scope, err := readContext(contextPath)
		if err != nil {
			return err
		}
		var text string
		if cmd.Flags().Changed("expr") {
			text, err = evalExpr(expr, scope)
		} else {
			text, err = evalTemplate(template, scope, mode == "speech")
		}
		if err == nil {
			_, err = io.WriteString(a.stdout, text)
		}
		return err
	}
	return cmd
}

func readContext(path string) (*lang.Dict, error) {
	if path == "" {
		return lang.NewDict(), nil
	}
	data, diagnostics := playbook.ReadData(path)
	if err := diagnostics.Err(); err != nil {
		return nil, diagnosticsError{err}
	}
	scope, ok := data.Value().(*lang.Dict)
	if !ok {
		return nil, fmt.Errorf(`%s must hold an object, such as {"slots": {"party": 4}}`, path)
	}
	return scope, nil
}

func evalExpr(source string, scope *lang.Dict) (string, error) {
	expr, err := lang.CompileExpr(source)
	if err != nil {
		return "", locate("expression", source, err)
	}
	return printer.EscapeJSON(string(lang.AppendJSON(nil, expr.Eval(scope)))) + "\n", nil
}

func evalTemplate(source string, scope *lang.Dict, speech bool) (string, error) {
	template, err := lang.CompileTemplate(source)
	if err != nil {
		return "", locate("template", source, err)
	}
	if speech {
		return template.RenderLenient(scope)
	}
	return template.Render(scope)
}

// locate adds to a compile error the character that it is at.
func locate(what, source string, err error) error {
	if mistake, ok := errors.AsType[*lang.Error](err); ok {
		before := source[:min(mistake.Offset, len(source))]
		return fmt.Errorf("character %d of the %s: %w", utf8.RuneCountInString(before)+1, what, err)
	}
	return err
}
