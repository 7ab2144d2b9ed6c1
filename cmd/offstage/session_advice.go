package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/printer"
)

// advice says how to finish a call that has failures.
func advice(id string, state wire.State) string {
	reset := "  offstage session reset " + shellWord(id)
	if state.Agents {
		return agentAdvice(id, state.Failures)
	}
	if len(state.Path) == 0 && state.Failures[0].Tool == "" {
		return "It never started. Once a worker can run its playbook:\n" + reset + " --from-start"
	}
	dismiss := "  offstage session dismiss " + shellWord(id) + " --reason TEXT"
	if text := unknownAdvice(id, state); text != "" {
		return text
	}
	final := slices.ContainsFunc(state.Failures, func(f wire.Failure) bool { return f.Final })
	for _, tool := range slices.Sorted(maps.Keys(state.RunOnce)) {
		if state.RunOnce[tool].Undone && !final {
			return fmt.Sprintf("%s was undone. Once the cause is mended, this finishes the call and sends it anew:\n%s --resend %s\nOr, once you have settled it by hand:\n%s",
				printer.Escape(tool), reset, shellWord(tool), dismiss)
		}
	}
	if final {
		return "Settle it with the caller, and then take it off the failed list:\n" + dismiss
	}
	text := "Once the cause is mended, finish the call. No run_once call is sent twice:\n" + reset
	if i := slices.IndexFunc(state.Failures, func(f wire.Failure) bool { return state.RunOnce[f.Tool] != wire.OnceCall{} }); i >= 0 {
		tool := state.Failures[i].Tool
		text = fmt.Sprintf("%s is run_once, and was sent. If the backend did not act, and the caller still wants it, this sends it anew:\n%s --resend %s",
			printer.Escape(tool), reset, shellWord(tool))
	}
	if state.Ended {
		text += "\nIf the rest needs the caller, it does what it can and says so; then dismiss it."
	}
	return text + "\nIf it was the playbook that needed mending, add --from-start."
}

// unknownAdvice is advice for the first unknown outcome, if there is one.
func unknownAdvice(id string, state wire.State) string {
	i := slices.IndexFunc(state.Failures, func(f wire.Failure) bool { return f.Unknown })
	if i < 0 {
		return ""
	}
	f := state.Failures[i]
	tool, reset := printer.Escape(f.Tool), "  offstage session reset "+shellWord(id)
	resolve := "  offstage session resolve " + shellWord(id) + " " + shellWord(f.Tool)
	wentThrough := resolve + " --went-through --reason TEXT"
	if f.NeedsData {
		wentThrough += " --data JSON"
	}
	switch _, claimed := state.RunOnce[f.Tool]; {
	case f.Late != nil && f.Late.Unsent:
		return tool + " was never sent, so this sends it:\n" + reset
	case f.Late != nil && f.Late.OK && claimed:
		return tool + " did succeed, and this goes on with its answer. Do not resend it:\n" + reset
	case f.Late != nil && f.Late.OK:
		return tool + " did succeed. Record that, with the answer that the backend shows:\n" + wentThrough
	}
	return "Look in the backend for whether " + tool + " went through:\n" + wentThrough + "\n" + resolve + " --did-not --reason TEXT"
}

// settles reports whether a late answer leaves no reason to lift its call's claim.
func settles(late wire.LateAnswer) bool { return late.OK || late.Unsent }

// agentAdvice is advice for an agent file. A plain reset would only give an unknown outcome again.
func agentAdvice(id string, failures []wire.Failure) string {
	reset, resend, settled := "  offstage session reset "+shellWord(id), "", ""
	for _, f := range failures {
		if f.Claim != "" && (f.Late == nil || !settles(*f.Late)) {
			resend += " --resend " + shellWord(f.Claim)
			settled += "\n  offstage session resolve " + shellWord(id) + " " + shellWord(f.Tool) + " --went-through --reason TEXT"
		}
	}
	if resend == "" {
		return "Once the cause is mended, this answers the caller again:\n" + reset
	}
	return "Check the backend for each call whose outcome is unknown. Name only those that it did not act on:\n" + reset + resend +
		"\nFor one that it did act on:" + settled
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the reader may paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printer.Escape(text), "'", `'\''`) + "'"
}
