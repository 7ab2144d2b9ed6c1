package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tutorialFile matches a code block whose first line is a comment with the file's name.
var tutorialFile = regexp.MustCompile("(?ms)^```\\w+\n(?://|#) (\\S+\\.\\w+)\n(.*?)^```$")

func TestTheTutorialsFilesTakeOnePayment(t *testing.T) {
	s := newShell(t)
	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	files := map[string]string{}
	for _, block := range tutorialFile.FindAllStringSubmatch(string(page), -1) {
		files[block[1]] = s.write(block[1], block[2])
	}
	require.Len(t, files, 3)

	s.ok("validate", "--strict", files["water.yaml"])
	assert.Contains(t, s.ok("test", files["scenarios/calls-back.yaml"]), "1 passed, 0 failed")

	program := filepath.Join(s.dir, "backend.exe") // Windows needs the extension, and others ignore it
	built, err := exec.Command("go", "build", "-C", s.dir, "-o", program, "backend.go").CombinedOutput()
	require.NoError(t, err, "%s", built)
	var printed output
	backend := exec.Command(program, "-listen", "127.0.0.1:0")
	backend.Stdout = &printed
	require.NoError(t, backend.Start())
	stop := func() { _, _ = backend.Process.Kill(), backend.Wait() }
	t.Cleanup(stop)
	s.with("BILLING_URL", "http://"+printed.await(t, `listening on (\S+)\n`)).worker(s.queue + "=" + files["water.yaml"])

	pay := func(id string) string {
		s.ok("session", "start", s.queue, "--id", id, "--task-queue", s.queue)
		offer := s.ok("session", "send", id, "--verdict", `{"slots": {"invoice": 7}, "advance": "bill.offer"}`)
		assert.Contains(t, offer, "Invoice 7 is for 42 dollars.")
		return s.ok("session", "send", id, "--verdict", `{"advance": "bill.pay"}`)
	}
	assert.Contains(t, pay(s.queue+"-first"), "Your receipt is R7.")
	assert.Contains(t, pay(s.queue+"-second"), "We already have a payment for that invoice.")
	stop()
	assert.Equal(t, 1, strings.Count(printed.String(), "charged invoice 7"))
}
