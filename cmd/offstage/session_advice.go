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
		return agentAdvice(reset, state.Failures)
	}
	if len(state.Path) == 0 && state.Failures[0].Tool == "" {
		return "It never started. Once a worker can run its playbook:\n" + reset + " --from-start"
	}
	for _, tool := range slices.Sorted(maps.Keys(state.RunOnce)) {
		if state.RunOnce[tool].Undone {
			return fmt.Sprintf("%s was undone. Once the cause is mended, this finishes the call and sends it anew:\n%s --resend %s", printer.Escape(tool), reset, shellWord(tool))
		}
	}
	late := lateAnswers(state.Failures)
	var resend []string
	for _, f := range state.Failures {
		if _, claimed := state.RunOnce[f.Tool]; claimed && !settles(late[f.Tool]) && !slices.Contains(resend, f.Tool) {
			resend = append(resend, f.Tool)
		}
	}
	text := "Once the cause is mended, finish the call. No run_once call is sent twice:\n" + reset
	for _, tool := range resend {
		text += fmt.Sprintf("\n%s is run_once, so that gives it the same answer. If the backend shows that it did not act:\n%s --resend %s",
			printer.Escape(tool), reset, shellWord(tool))
	}
	for _, tool := range slices.Sorted(maps.Keys(late)) {
		switch _, claimed := state.RunOnce[tool]; {
		case late[tool].Unsent:
			text += fmt.Sprintf("\n%s was never sent, so that sends it.", printer.Escape(tool))
		case late[tool].OK && claimed:
			text += fmt.Sprintf("\n%s did succeed, and that goes on with its answer. Do not resend it.", printer.Escape(tool))
		case late[tool].OK:
			text += fmt.Sprintf("\n%s did succeed, and that sends it again, with the same Idempotency-Key.", printer.Escape(tool))
		}
	}
	return text + "\nIf it was the playbook that needed mending, add --from-start."
}

// settles reports whether a late answer leaves no reason to lift its call's claim.
func settles(late wire.LateAnswer) bool { return late.OK || late.Unsent }

// agentAdvice is advice for an agent file. A plain reset would only give an unknown outcome again.
func agentAdvice(reset string, failures []wire.Failure) string {
	var resend string
	for _, f := range failures {
		if f.Claim != "" && (f.Late == nil || !settles(*f.Late)) {
			resend += " --resend " + shellWord(f.Claim)
		}
	}
	if resend == "" {
		return "Once the cause is mended, this answers the caller again:\n" + reset
	}
	return "Check the backend for each call whose outcome is unknown. Name only those that it did not act on:\n" + reset + resend
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the reader may paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printer.Escape(text), "'", `'\''`) + "'"
}
