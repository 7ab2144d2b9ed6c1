package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/printer"
)

// advice says how to finish a call that has failures.
func advice(id string, state wire.State) string {
	if state.Agents {
		return agentAdvice(id, state.Failures)
	}
	next := calls.NextStep(state)
	tool, reset := printer.Escape(next.Tool), "  offstage session reset "+shellWord(id)
	resend, dismiss := reset+" --resend "+shellWord(next.Tool), "  offstage session dismiss "+shellWord(id)+" --reason TEXT"
	resolve := "  offstage session resolve " + shellWord(id) + " " + shellWord(next.Tool)
	wentThrough := resolve + " --went-through --reason TEXT"
	if next.NeedsData {
		wentThrough += " --data JSON"
	}
	if len(next.Needs) > 0 {
		wentThrough += "\n    where JSON has " + printer.Escape(strings.Join(next.Needs, ", "))
	}
	text := "Once the cause is mended, finish the call. No run_once call is sent twice:\n" + reset
	switch next.Kind {
	case calls.NeverStarted:
		return "It never started. Once a worker can run its playbook:\n" + reset + " --from-start"
	case calls.NeverSent:
		return tool + " was never sent, so this sends it:\n" + reset
	case calls.Answered:
		return tool + " did succeed, and this goes on with its answer. Do not resend it:\n" + reset
	case calls.Succeeded:
		return tool + " did succeed. Record that, with the answer that the backend shows:\n" + wentThrough
	case calls.Unknown:
		return "Look in the backend for whether " + tool + " went through:\n" + wentThrough + "\n" + resolve + " --did-not --reason TEXT"
	case calls.Undone:
		return fmt.Sprintf("%s was undone. Once the cause is mended, this finishes the call and sends it anew:\n%s\nOr, once you have dealt with it by hand:\n%s", tool, resend, dismiss)
	case calls.ByHand:
		return "Sort it out with the caller, and then take it off the failed list:\n" + dismiss
	case calls.Sent:
		text = tool + " is run_once, and was sent. If the backend did not act, and the caller still wants it, this sends it anew:\n" + resend
	}
	if state.Ended {
		text += "\nIf the rest needs the caller, it does what it can and says so; then dismiss it."
	}
	return text + "\nIf it was the playbook that needed mending, add --from-start."
}

// agentAdvice is advice for an agent file. A plain reset would only give an unknown outcome again.
func agentAdvice(id string, failures []wire.Failure) string {
	reset, resend, settled := "  offstage session reset "+shellWord(id), "", ""
	for _, f := range failures {
		if calls.AgentInDoubt(f) {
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
