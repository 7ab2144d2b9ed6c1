package main

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestAMemberFindsABookAndPaysAFine(t *testing.T) {
	server := httptest.NewServer(shelves())
	t.Cleanup(server.Close)
	t.Setenv("SHELVES_URL", server.URL)
	t.Setenv("OFFSTAGE_KEY", worker.NewKey())
	fakemodel.New(t, fakemodel.Obey).Setenv()

	w, err := worker.New(testserver.Client(t), worker.Options{})
	require.NoError(t, err)
	register(w, &fines{})
	require.NoError(t, w.LoadFile("agents.yaml"))
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	c, err := client.New(testserver.Client(t), client.Options{})
	require.NoError(t, err)
	_, err = c.Start(t.Context(), "call", "agents", nil)
	require.NoError(t, err)
	send := func(in wire.Input) wire.Turn {
		turn, err := c.Session("call").Send(t.Context(), in)
		require.NoError(t, err)
		return turn
	}
	say := func(text string) wire.Turn { return send(wire.Input{Kind: wire.KindUtterance, Text: text}) }

	require.JSONEq(t, `{"title": "Middlemarch", "shelf": "F-ELI", "copies_in": 2}`, say(`catalogue>find_book {"title": "march"}`).Say[0])
	state, err := c.Session("call").State(t.Context())
	require.NoError(t, err)
	require.Empty(t, state.RunOnce, "a read-only tool needs no claim")

	require.Equal(t, []string{"Unknown tool: balance"}, say("balance>fines_owed {}").Say)
	send(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"user_id": "1042"}})
	asked := say(`payments>pay_fine {"cents": 200}`)
	paid := send(wire.Input{Kind: wire.KindApproval, Name: asked.Approval.ID, Text: "allow_once"})
	require.Equal(t, []string{`{"receipt":"R-1","cents_left":250}`}, paid.Say)
	require.Equal(t, []string{`{"cents":250}`}, say("balance>fines_owed {}").Say)
}
