// Package browser drives a page in headless Chromium, as a person would: by what it
// shows, with the mouse and the keyboard. It speaks the DevTools protocol over a pipe.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Env names Chromium's program. Without it, a test that needs a browser is skipped.
const Env = "OFFSTAGE_TEST_BROWSER"

const patience = time.Minute

type params map[string]any

// Page is the one page of a browser of its own. It is for one goroutine.
type Page struct {
	t        testing.TB
	to, from *os.File
	answers  *bufio.Reader
	session  string
	last     int
	// thrown holds the exceptions that the page did not catch, and its breaches of its security policy.
	thrown []string
}

// Start opens a blank page, or skips the test. The test fails if the page throws an exception.
func Start(t testing.TB) *Page {
	t.Helper()
	program := os.Getenv(Env)
	if program == "" {
		t.Skipf("set %s=chromium to run this in a browser", Env)
	}
	profile, err := os.MkdirTemp("", "offstage-browser")
	require.NoError(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--window-size=1280,900",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // or it will not start
	}
	p := &Page{t: t}
	commands, to, err := os.Pipe()
	require.NoError(t, err)
	from, answers, err := os.Pipe()
	require.NoError(t, err)
	p.to, p.from, p.answers, cmd.ExtraFiles = to, from, bufio.NewReader(from), []*os.File{commands, answers}
	require.NoError(t, cmd.Start())
	commands.Close()
	answers.Close()
	t.Cleanup(func() {
		to.Close() // which tells it to exit
		from.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = os.RemoveAll(profile) // its helpers may still be writing there
		assert.Empty(t, p.thrown)
	})

	var target struct{ TargetID, SessionID string }
	p.must("Target.createTarget", params{"url": "about:blank"}, &target)
	p.must("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	p.session = target.SessionID
	p.must("Runtime.enable", nil, nil)
	p.must("Page.enable", nil, nil)
	p.Prepare(`addEventListener("securitypolicyviolation", (event) => reportError(new Error(event.violatedDirective)))`)
	return p
}

func (p *Page) must(method string, args params, into any) {
	p.t.Helper()
	require.Empty(p.t, p.call(method, args, into), method)
}

// call returns the browser's refusal, or "".
func (p *Page) call(method string, args params, into any) string {
	p.t.Helper()
	p.last++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{p.last, p.session, method, args})
	require.NoError(p.t, err)
	_, err = p.to.Write(append(command, 0))
	require.NoError(p.t, err)
	require.NoError(p.t, p.from.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := p.answers.ReadBytes(0)
		require.NoError(p.t, err, method)
		var message struct {
			ID             int
			Method         string
			Params, Result json.RawMessage
			Error          struct{ Message string }
		}
		require.NoError(p.t, json.Unmarshal(data[:len(data)-1], &message))
		if message.Method == "Runtime.exceptionThrown" {
			p.thrown = append(p.thrown, string(message.Params))
		}
		if message.ID != p.last {
			continue
		}
		if into != nil && message.Result != nil {
			require.NoError(p.t, json.Unmarshal(message.Result, into))
		}
		return message.Error.Message
	}
}
