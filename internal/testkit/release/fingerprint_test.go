package release_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

const namesChangeKeys = `a request with a value named %q has another fingerprint than it had in the release.
A value with a secret's name is left out of the fingerprint, so adding or removing a word in secret.Shaped
changes the Idempotency-Key of calls that are under way: a retry or a reset could then act twice, and a run_once
tool would refuse its own recorded answer. Other words belong to a new edition of secret.Rules, which only new sessions follow.`

// namedBook gives the name NAME to a slot, a field of a body and a parameter of a query.
const namedBook = `
journeys: {j: {checkpoints: [{id: a, slots: {NAME: {}}, on_enter: [slot, field, query], terminal: true}]}}
tools:
  - {id: slot, method: POST, url: "http://shop.test/", body: {v: "{{ slots['NAME'] }}"}}
  - {id: field, method: POST, url: "http://shop.test/", body: {NAME: "{{ slots.v }}"}}
  - {id: query, method: POST, url: "http://shop.test/?NAME={{ slots.v }}"}
`

// callTaker has only the effects that an opening with tools needs.
type callTaker struct {
	dialog.Effects
	calls []tool.Call
}

func (*callTaker) Now() time.Time    { return time.Unix(0, 0) }
func (*callTaker) Point() wire.Point { return wire.Point{} }

func (c *callTaker) CallTool(call tool.Call) tool.Result {
	c.calls = append(c.calls, call)
	return tool.Result{OK: true}
}

func callsWith(t *testing.T, v version.Version, name string) []tool.Call {
	file := filepath.Join(t.TempDir(), "book.yaml")
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(namedBook, "NAME", name)), 0o600))
	book, diagnostics := playbook.Load(file)
	require.NoError(t, diagnostics.Err())
	book.Masking = playbook.Masking{} // as in a snapshot that the release took
	var taker callTaker
	dialog.Resume(book, &taker, v, nil).Start(nil, wire.Start{Slots: wire.Values{name: "made-up-value-1", "v": "made-up-value-2"}})
	require.Len(t, taker.calls, 3)
	return taker.calls
}

func TestFingerprintsAreThoseOfTheRelease(t *testing.T) {
	data, err := os.ReadFile("testdata/fingerprints.txt")
	require.NoError(t, err)
	require.Contains(t, string(data), "\nssn ")
	for line := range strings.Lines(string(data)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		// A version check cannot excuse a change: continue-as-new or a reset moves a session to the current version.
		for v := version.First; v <= version.Current; v++ {
			var got []string
			for _, call := range callsWith(t, v, fields[0]) {
				got = append(got, call.Fingerprint[:12])
			}
			if !assert.Equal(t, fields[1:], got, namesChangeKeys, fields[0]) {
				break
			}
		}
	}
}

func TestTheIdempotencyKeyIsThatOfTheRelease(t *testing.T) {
	var got string
	runner := send.Runner{Senders: map[playbook.ToolType]send.Sender{playbook.HTTP: func(_ context.Context, a send.Attempt) tool.Result {
		got = a.Key
		return tool.Result{OK: true}
	}}}
	runner.Run(t.Context(), callsWith(t, version.Current, "amount")[0], "first-run")
	require.Equal(t, "3ce18b7b2b02dd98145d5285b370169d", got, "after an upgrade, a retry or a reset could act twice")
}
