package release_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// deployment is one build's `offstage dev`, driven through that build's gateway and commands.
type deployment struct {
	program
	server
}

func deploy(t *testing.T, p program, data string) deployment {
	return deployment{p, p.dev(t, data, "--model", "openai/fake", "testdata/till.yaml", "testdata/refunds.yaml")}
}

func (d deployment) rest(t *testing.T, method, path string, body any) []byte {
	t.Helper()
	resp, err := http.DefaultClient.Do(jsonRequest(patient(t), t, method, d.gateway+"/sessions"+path, body))
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Less(t, resp.StatusCode, 300, "%s", data)
	return data
}

func (d deployment) open(t *testing.T, id, playbook string, slots wire.Values) {
	d.rest(t, http.MethodPost, "", map[string]any{"id": id, "playbook": playbook, "slots": slots})
}

func (d deployment) send(t *testing.T, id string, in wire.Input) wire.Turn {
	t.Helper()
	return decode[wire.Turn](t, d.rest(t, http.MethodPost, "/"+id+"/inputs", in))
}

func (d deployment) state(t *testing.T, id string) wire.State {
	return decode[wire.State](t, d.rest(t, http.MethodGet, "/"+id, nil))
}

func (d deployment) cli(t *testing.T, args ...string) []byte {
	t.Helper()
	return d.run(t, append(args, "--json", "--address", d.temporal)...)
}

type replayedCall struct {
	Status string
	Turns  []struct{ Turn wire.Turn }
}

func (d deployment) replay(t *testing.T, id string) replayedCall {
	t.Helper()
	return decode[replayedCall](t, d.cli(t, "replay", id))
}

func (d deployment) closesAs(t *testing.T, id string, want client.Status) {
	t.Helper()
	c, err := client.New(dial(t, d.temporal), client.Options{})
	require.NoError(t, err)
	require.Equal(t, want, closed(t, c.Session(id)))
}

// requireKept requires got to have all that is in want. Its objects may have more fields.
func requireKept(t *testing.T, path string, want, got any) {
	t.Helper()
	require.IsType(t, want, got, path)
	switch want := want.(type) {
	case map[string]any:
		for name, value := range want {
			requireKept(t, path+"."+name, value, got.(map[string]any)[name])
		}
	case []any:
		require.Len(t, got, len(want), path)
		for i, value := range want {
			requireKept(t, fmt.Sprint(path, ".", i), value, got.([]any)[i])
		}
	default:
		require.Equal(t, want, got, path)
	}
}

func TestUpgrade(t *testing.T) {
	released := os.Getenv(releaseEnv)
	if released == "" {
		t.Skip("set " + releaseEnv + " to the released program; see docs/releases.md")
	}
	built := filepath.Join(t.TempDir(), "offstage")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", built, "../../../cmd/offstage").CombinedOutput()
	require.NoError(t, err, "%s", out)
	b, data := newBackend(t), t.TempDir()
	env := append(fakemodel.New(t, fakemodel.Obey).Env(), "API="+b.url, "MCP="+b.mcp)
	pay := advances("till.pay", nil)
	pay.ID = "pay"

	old := deploy(t, program{released, env}, data)
	for _, id := range []string{"unpaid", "paid", "failed", "closed"} {
		old.open(t, id, "till", order(id))
	}
	paid := old.send(t, "paid", pay)
	b.failNext("/confirmations/failed", http.StatusConflict)
	old.send(t, "failed", pay)
	old.closesAs(t, "failed", client.Failed)
	old.send(t, "closed", pay)
	old.send(t, "closed", advances("till.bye", nil))
	old.closesAs(t, "closed", client.Completed)
	old.open(t, "agent", "refunds", nil)
	old.send(t, "agent", decides(t, old.send(t, "agent", says(`refund {"n": 1}`)), wire.AllowOnce))
	waiting := old.send(t, "agent", says(`refund {"n": 2}`))

	ids := []string{"unpaid", "paid", "failed", "closed", "agent"}
	answers := func(t *testing.T, d deployment, id string) [][]byte {
		return [][]byte{d.rest(t, http.MethodGet, "/"+id, nil), d.cli(t, "replay", id)}
	}
	before := map[string][][]byte{}
	for _, id := range ids {
		before[id] = answers(t, old, id)
	}
	old.stop()
	now := deploy(t, program{built, env}, data)
	c := dial(t, now.temporal)

	// ledger requires one charge, and so many confirmations that all have one key.
	ledger := func(t *testing.T, id string, confirmations int) {
		t.Helper()
		require.Len(t, b.keys("/charges/"+id), 1)
		keys := b.keys("/confirmations/" + id)
		require.Len(t, keys, confirmations)
		for _, key := range keys {
			require.NotEmpty(t, key)
			require.Equal(t, keys[0], key)
		}
	}
	finish := func(t *testing.T, id string) {
		t.Helper()
		require.Equal(t, []string{"Your receipt is R-1."}, now.send(t, id, advances("till.bye", nil)).Say)
		now.closesAs(t, id, client.Completed)
	}

	t.Run("queried and replayed", func(t *testing.T) {
		sent := b.keys("")
		for _, id := range ids {
			for i, answer := range answers(t, now, id) {
				requireKept(t, id, decode[any](t, before[id][i]), decode[any](t, answer))
			}
		}
		require.Equal(t, sent, b.keys(""))
	})
	t.Run("an open call goes on", func(t *testing.T) {
		require.Equal(t, "till.paid", now.send(t, "unpaid", pay).Checkpoint)
		finish(t, "unpaid")
		ledger(t, "unpaid", 1)
	})
	t.Run("an open call remembers its charge", func(t *testing.T) {
		require.Equal(t, paid.Version, now.send(t, "paid", pay).Version, "a repeated id gets its first turn")
		ledger(t, "paid", 1)
		again := now.send(t, "paid", advances("till.pay", nil))
		require.Equal(t, "till.paid", again.Checkpoint)
		require.True(t, again.Tools[0].Recorded)
		finish(t, "paid")
		require.Len(t, b.keys("/charges/paid"), 1)
	})
	t.Run("a failed call is reset", func(t *testing.T) {
		ledger(t, "failed", 1)
		turn := decode[wire.Turn](t, now.cli(t, "session", "reset", "failed"))
		require.Equal(t, "till.paid", turn.Checkpoint)
		finish(t, "failed")
		ledger(t, "failed", 2)
	})
	t.Run("a closed call is reset to its start", func(t *testing.T) {
		resetFromUI(t, c, "closed", firstTask(t, c, "closed"))
		now.closesAs(t, "closed", client.Completed)
		require.Equal(t, wire.Outcome("paid"), now.state(t, "closed").Outcome)
		ledger(t, "closed", 1)
	})
	t.Run("an approval is decided, and the call reset", func(t *testing.T) {
		require.Len(t, b.keys("refund"), 1)
		require.Equal(t, []string{"Refunded."}, now.send(t, "agent", decides(t, waiting, wire.AllowOnce)).Say)
		require.Len(t, b.keys("refund"), 2)

		resetFromUI(t, c, "agent", firstTask(t, c, "agent"))
		now.send(t, "agent", wire.Input{Kind: wire.KindEnd})
		now.closesAs(t, "agent", client.Completed)
		var recorded []bool
		for _, step := range now.replay(t, "agent").Turns {
			for _, use := range step.Turn.Tools {
				recorded = append(recorded, use.OK && use.Recorded)
			}
		}
		require.Equal(t, []bool{true, true}, recorded)
		require.Len(t, b.keys("refund"), 2)
	})
	t.Run("what both builds wrote replays", func(t *testing.T) {
		for _, id := range ids {
			require.Equal(t, "Completed", now.replay(t, id).Status, id)
		}
	})
}
