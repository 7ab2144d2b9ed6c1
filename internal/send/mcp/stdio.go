package mcp

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
)

// inherited is all of the worker's environment that a stdio server gets
// unasked. The rest holds the sealing key and the models' keys.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR",
	// Windows
	"SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "COMSPEC", "TEMP", "USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES",
}

func (m *Servers) connectStdio(s *session) (*sdk.ClientSession, tool.Result) {
	t := s.target
	cmd := exec.CommandContext(s.ctx, t.command[0], t.command[1:]...)
	cmd.Env = []string{} // nil would mean all of ours
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, t.env...)
	var stderr tail
	cmd.Stderr, cmd.WaitDelay = &stderr, closeGrace/4
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	ownGroup(cmd)

	client, failed := s.connect(recording{Transport: &sdk.CommandTransport{Command: cmd, TerminateDuration: closeGrace / 2}, pipe: true})
	if cmd.Process != nil {
		// A launcher such as npx may exit and leave the real server running.
		m.running.Add(1)
		context.AfterFunc(s.ctx, func() {
			defer m.running.Done()
			_ = killGroup(cmd.Process) // it has usually gone
		})
	}
	if said := stderr.String(); client == nil && said != "" {
		failed.Error += "; it wrote: " + said
	}
	return client, failed
}

// tailBytes is how much of a server's standard error explains its failure to start.
const tailBytes = 800

// tail keeps the last whole lines written to it. Part of a line could be part
// of a secret, which masking would miss.
type tail struct {
	mu   sync.Mutex
	last []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last = append(t.last, p...); len(t.last) > tailBytes {
		t.last, t.cut = bytes.Clone(t.last[len(t.last)-tailBytes:]), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.last)
	if t.cut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
