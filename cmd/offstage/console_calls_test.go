package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/browser"
)

func TestTheConsoleResendsNoUnknownOutcome(t *testing.T) {
	o := newOutage(t, "0.5")
	s, address := o.fail(o.queue, chargeLost), o.console()+"console/api/calls/"+o.queue
	ask := func(status int, message, remedy, fields string) {
		t.Helper()
		answer, body := post(t, address+"/"+remedy, "{"+fields+"}")
		require.Equal(t, status, answer.StatusCode, body)
		require.Contains(t, body, message)
	}
	info, err := s.Describe(t.Context())
	require.NoError(t, err)
	state, err := s.State(t.Context())
	require.NoError(t, err)
	seen := fmt.Sprintf(`"run_id": %q, "version": %d`, info.RunID, state.Version)
	const didNot = `, "went_through": false, "reason": "not in the ledger"`

	ask(http.StatusConflict, "resolve that first", "reset", seen)
	ask(http.StatusConflict, "resolve that first", "reset", seen+`, "resend": true, "from_start": true, "reason": "try"`)
	ask(http.StatusBadRequest, "whether it went through", "resolve", seen+`, "reason": "unsure"`)
	ask(http.StatusBadRequest, "Give a reason", "resolve", seen+`, "went_through": false`)
	ask(http.StatusBadRequest, "Give a reason", "dismiss", seen+`, "reason": " "`)
	ask(http.StatusConflict, "has changed", "resolve", `"run_id": "an-earlier-one"`+didNot)
	latest, err := s.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, info.RunID, latest.RunID)

	ask(http.StatusOK, "outcome", "resolve", seen+didNot)
	ask(http.StatusConflict, "has changed", "resolve", seen+didNot)
}

func TestBrowserCallsAndOverview(t *testing.T) {
	page := browser.Start(t)
	o := newOutage(t, "600")
	lost, down, left := o.queue+"-lost", o.queue+"-down", o.queue+"/left <b>?"
	o.fail(lost, answerLost)
	o.fail(down, holdsDown)
	_, err := o.sessions.StartWith(t.Context(), left, wire.Start{Playbook: o.queue, Session: wire.Session{Caller: "+15555550177"}})
	require.NoError(t, err)
	o.ok("session", "send", left, `{"kind": "utterance", "text": `+fmt.Sprintf("%q", markup)+`, "verdict": {}}`)
	o.ok("session", "send", left, "--kind", "end")
	o.awaitClosed(left)
	require.Eventually(t, func() bool {
		return decode[struct{ Outcomes map[string]int }](t, o.ok("report", "--json", "--playbook", o.queue)).Outcomes["hangup"] == 1
	}, patience, tick)
	address, version := o.console(), decode[[]struct{ Version string }](t, o.ok("session", "list", "--json", "--playbook", o.queue))[0].Version

	page.Go(address + "#/overview?of=" + o.queue + "@" + version)
	page.See("Calls 3", "Failed 2", "booking.details 1 of 3")
	page.Until(`document.querySelector('.node[data-id="booking.details"] .lost').textContent.includes("1 left")`)
	page.Click("booking.details")
	page.Until(`document.querySelectorAll(".calls tbody tr").length == 1`)
	page.Click("Remove the filter Left at")
	page.Until(`document.querySelectorAll(".calls tbody tr").length == 3`)
	page.Fill("Search", "nothing like it'")
	page.See("No call matches")
	page.Fill("Search", "+1 555 555 0177")
	page.Click(left)
	page.See(markup, "The call ended hangup")
	page.Until(`!window.ran && document.querySelector(".node.current").dataset.id == "booking.details"`)

	page.Go(address + "#/calls?view=failed&playbook=" + o.queue)
	page.Click(lost)
	page.See("Did charge_deposit go through?", "Idempotency-Key")
	page.Until(`![...document.querySelectorAll("button")].some((button) => button.textContent == "Reset")`)
	page.Click("Resolve")
	page.Click("It went through")
	page.Press(browser.Tab)
	page.Press(browser.Tab)
	page.Type("in the ledger")
	page.Press(browser.Enter)
	page.See("give as data the JSON", "with id")
	page.Fill("The backend's answer", `{"id": "C1"}`)
	page.Click("Resolve")
	page.Until(`!document.querySelector("dialog") && !document.body.innerText.includes("go through?")`)
	require.Len(t, o.Ledger(), 1)
	page.Until(`document.querySelector(".bubble.unheard").textContent.includes("You're booked")`)

	page.Go(address + "#/calls/" + down)
	page.See("stopped at hold_table")
	page.Click("Dismiss")
	page.Type("rang them back")
	page.Press(browser.Enter)
	page.See("The call is off the failed list", "rang them back")
	page.Until(`document.activeElement.matches(".cleared")`)
	require.Empty(t, decode[wire.State](t, o.ok("session", "show", down, "--json")).Failures)

	page.Go(address + "#/calls/no-such-call")
	page.See("There is no such call")
}
