package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/console"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/browser"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// markup would set window.ran if a page took it for anything but text.
const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

// console serves the console for the shell's task queue, and returns its address.
func (s shell) console(args ...string) string {
	s.t.Helper()
	j := s.serve(append([]string{"console", "--listen", "127.0.0.1:0", "--task-queue", s.queue}, args...)...)
	return j.stdout.await(s.t, `console is at (\S+),`)
}

func TestConsoleStaysOnLoopback(t *testing.T) {
	s := newShell(t)
	s.refuses(exitUsage, "must be on loopback", "console", "--listen", "0.0.0.0:0")
	s.refuses(exitUsage, "must begin with http", "console", "--ui-url", "javascript:alert(1)")
	status, page := get(t, s.console())
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, page, "<title>offstage</title>")

	served := s.serve("serve", "--listen", "127.0.0.1:0").stdout.await(t, `gateway is at (\S+)/v1`)
	status, _ = get(t, served+"/")
	assert.Equal(t, http.StatusNotFound, status)
}

// The steps are those at the top of docs/console.md.
func TestBrowserNewcomer(t *testing.T) {
	s := newShell(t)
	page := browser.Start(t)
	page.Go(s.serve("demo", "--stay", "--save-to", filepath.Join(s.dir, "demo")).stdout.await(t, `console:\s+(\S+)`))
	book := func(party string) { // by keyboard alone
		page.See("Thanks for calling Juniper")
		page.Until(`document.activeElement.name == "party" && !document.querySelector("[aria-busy=true]")`)
		for _, value := range []string{party, "tomorrow", "6 pm"} {
			page.Type(value)
			page.Press(browser.Tab)
		}
		page.Press(browser.Enter)
		page.See("May I charge the $"+party+"0 deposit", "party "+party+" confirmed", "first words")
		page.Until(`document.querySelector(".node.current").dataset.id == "booking.consent" && document.querySelectorAll(".edge.taken").length == 3`)
		page.Until(`!document.activeElement.matches("button") && !document.querySelector("[aria-busy=true]")`)
		page.Press(browser.Tab)
		page.Press(browser.Enter)
	}
	page.Click("Start a call")
	book("2")
	page.See("One moment.", "You're booked", "The call ended booked")
	page.Click("refresh_token")
	page.See(`"client_secret": "***"`, `"access_token": "***"`)
	assert.NoDirExists(t, filepath.Join(s.dir, "demo"))

	page.Click("Save as scenario")
	page.Fill("Name", "../outside")
	page.Press(browser.Enter)
	page.See("A scenario's name takes")
	page.Fill("Name", "two at six")
	page.Press(browser.Enter)
	page.See("Saved, and it passes")
	assert.Contains(t, s.ok("test", filepath.Join(s.dir, "demo", "scenarios", "two-at-six.yaml")), "1 passed, 0 failed")
	page.Press(browser.Escape)
	page.Click("Save as scenario")
	page.Fill("Name", "two-at-six")
	page.Press(browser.Enter)
	page.See("exists already")
	page.Press(browser.Escape)

	page.Click("New call")
	page.Press(browser.Enter)
	book("7")
	page.See("504 unknown", "Clear it in Calls")
}

const parcelPlaybook = `env: {API: "${PARCELS_URL}"}
journeys:
  j:
    checkpoints:
      - {id: ask, goal: Learn the parcel., slots: {parcel: {gate: hard}, count: {type: int}}, advance_when: [{when: they named it, to: j.find, requires: [parcel]}]}
      - {id: find, pipeline: find, say_verbatim: "It is {{ results.found.data.where }}."}
tools: [{id: find, url: "{{ env.API }}/parcels", store_response_as: found}]
pipelines: [{id: find, steps: [{tool: find}]}, {id: arrived, say: It has arrived., steps: [{tool: find}]}]
handlers: [{id: arrived, on: webhook.arrived, pipeline: arrived}]
policies: {silence: {max_prompts: 2, prompts: ["Anyone there?"]}}
`

func TestBrowserDev(t *testing.T) {
	const apiKey = "the-gateways-own-key"
	s := newShell(t).with(gateway.APIKeyEnv, apiKey)
	page := browser.Start(t)
	// The backend also stands for another site.
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/parcels" {
			fmt.Fprintf(w, `{"where": %q, "id": 12345678901234567891}`, markup)
		} else {
			fmt.Fprint(w, "<p>Another site")
		}
	}))
	defer backend.Close()
	dev := s.with("PARCELS_URL", backend.URL).serve(devArgs(s.dir, s.write("parcels.yaml", parcelPlaybook))...)
	link := dev.stdout.await(t, `Console +(\S+)`)
	address, _, _ := strings.Cut(link, "#")
	assert.NotContains(t, link, apiKey)

	page.Go(address)
	page.See("open the console by the link")
	page.Go(link)
	page.Click("Start a call")
	page.See("A model would speak here. Its goal: Learn the parcel.")
	page.Click("Silence")
	page.See("The caller is silent", "Anyone there?")
	page.Fill("parcel", "P1")
	page.Fill("count", "several")
	page.Fill("The caller's words", "mine is "+markup)
	page.Press(browser.Enter)
	page.See("mine is "+markup, "parcel P1 provisional", "count empty")
	page.Until(`document.querySelector(".notice.warn").textContent.includes("count")`)
	page.Click("they named it")
	page.See("It is "+markup, "parcel P1 confirmed")
	page.Click("find")
	page.See(`"where": "<img src=x`, "12345678901234567891")
	page.Click("Webhook")
	page.Fill("Payload", "{")
	page.Click("Send")
	page.See("The payload must be JSON")
	page.Fill("Payload", fmt.Sprintf(`{"note": %q}`, markup))
	page.Click("Send")
	page.See("webhook arrived", "It has arrived.")
	page.Until(`!window.ran && !document.querySelector("main img, main script") && !location.href.includes("pass")`)
	page.Until(fmt.Sprintf(`!JSON.stringify([localStorage, sessionStorage, document.cookie, document.documentElement.outerHTML]).includes(%q)`, apiKey))

	s.write("parcels.yaml", brokenPlaybook)
	page.See("Not reloaded", "line 4:49", "{when: done, to: j.nowhere}", "line 5:")
	s.write("parcels.yaml", greeter("Second version"))
	page.See("This call keeps the version that it began with")
	page.Until(`(window.stale = true, location.reload(), true)`)
	page.Until(`!window.stale && document.querySelector(".node.current").dataset.id == "j.find" && document.querySelector(".timing") && !document.querySelector(".mistakes")`)
	page.Click("Hang up")
	page.See("The call ended hangup")
	page.Click("New call")
	page.Click("Start a call")
	page.See("Second version")

	// Even with the pass, no other origin is answered. A write that needs no preflight starts no call.
	page.Go(strings.Replace(link, "127.0.0.1", "rebound.test", 1))
	page.See("answers only requests for localhost")
	open := s.console()
	for _, origin := range []string{backend.URL, strings.Replace(backend.URL, "127.0.0.1", "other.test", 1)} {
		page.Go(origin)
		page.Until(fmt.Sprintf(`location.origin == %q`, origin))
		page.Until(fmt.Sprintf(`fetch(%q).then(() => false, () => true)`, open+"console/api/cluster"))
		page.Until(fmt.Sprintf(`document.body.append(Object.assign(document.createElement("form"), {method: "POST", action: %q})) ?? document.forms[0].submit() ?? true`, open+"console/api/try"))
		page.See("the console answers only")
	}
}

// A browser that hears one thing, and notes what it would say.
const fakeSpeech = `
	window.said = [];
	speechSynthesis.speak = (utterance) => said.push(utterance.text);
	window.SpeechRecognition = class {
		start() { this.onresult({results: [Object.assign([{transcript: "I have a question"}], {isFinal: true})]}); this.onend(); }
	}`

func TestBrowserModelsAndApprovals(t *testing.T) {
	s := newShell(t)
	page := browser.Start(t)
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Model == "director" {
			return fakemodel.Reply{Text: `{"slots": {"note": "a question"}}`}
		}
		return fakemodel.Obey(req)
	})
	w, err := worker.New(testserver.Client(t), worker.Options{
		TaskQueue: s.queue, Key: s.env["OFFSTAGE_KEY"], Director: fake.Named("openai", "director"), AgentModel: fake.Model("openai"),
	})
	require.NoError(t, err)
	var refunds atomic.Int32
	worker.Func(w, "refund", func(context.Context, worker.Call, struct{ Order int }) (string, error) {
		return fmt.Sprint("refund number ", refunds.Add(1)), nil
	})
	for name, text := range map[string]string{"greeting": greeter("Hello."), "desk": `system: {name: Desk}
defaults: {model: {provider: openai, name: small}}
tools: {refund: {description: Pays an order back.}}
agents: {till: {description: Refunds., tools: [refund]}}
graph: {till: }`} {
		book, diagnostics := playbook.Parse(name+".yaml", []byte(text))
		require.NoError(t, diagnostics.Err())
		require.NoError(t, w.Load(name, book))
	}
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop) // after the server, whose last requests need it
	sessions, err := client.New(testserver.Client(t), client.Options{TaskQueue: s.queue, Key: s.env["OFFSTAGE_KEY"]})
	require.NoError(t, err)
	keys, err := seal.ParseKeys(s.env["OFFSTAGE_KEY"])
	require.NoError(t, err)
	server := httptest.NewServer(console.New(console.Options{
		Store:  calls.Store{Client: sessions, Temporal: testserver.Client(t), Keys: keys},
		Talker: talker.New(talker.Options{Model: fake.Model("openai"), Settle: -1}),
	}))
	t.Cleanup(server.Close)

	page.Prepare(fakeSpeech)
	page.Go(server.URL)
	page.Fill("Playbook", "nameless")
	page.Press(browser.Enter)
	page.See(`unknown playbook "nameless"`)
	page.Fill("Playbook", "greeting")
	page.Press(browser.Enter)
	page.See("Hello.")
	page.Click("Read aloud")
	page.Click("Speak")
	page.See("note a question provisional", "model and Temporal")
	page.Until(`said.join("").includes("I have a question") && [...document.querySelectorAll(".bubble.agent")].filter((e) => e.textContent.includes("I have a question")).length == 1`)

	page.Click("New call")
	page.Fill("Playbook", "desk")
	page.Press(browser.Enter)
	page.Until(`document.querySelector(".bubble.agent")`)
	page.Fill("The caller's words", `refund {"Order": 1}`)
	page.Press(browser.Enter)
	page.Click("Deny")
	page.See("refund was denied")
	page.Fill("The caller's words", `refund {"Order": 2}`)
	page.Press(browser.Enter)
	page.See("till asks to call refund")
	assert.Zero(t, refunds.Load())
	page.Click("Allow once")
	page.See("refund was allowed", "refund number 1")
}
