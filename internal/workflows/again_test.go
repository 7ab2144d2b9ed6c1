package workflows_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

const diary = `
env: {BASE: "${BASE}"}
journeys:
  shop:
    checkpoints:
      - {id: ask, tools: [free, book], advance_when: [{when: it is booked, to: shop.done}]}
      - {id: done, on_enter: [report], terminal: true, outcome: booked}
tools:
  - {id: free, url: "{{ env.BASE }}/free"}
  - {id: book, method: POST, url: "{{ env.BASE }}/book", args: {id: {}}, body: {id: "{{ args.id }}", at: "{{ session.now }}"}}
  - {id: report, method: POST, url: "{{ env.BASE }}/report", body: {at: "{{ session.now }}", said: "{{ session.transcript }}"}}
`

func TestAResetKeepsATurnsVerdictsAndItsTime(t *testing.T) {
	director := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: []string{
			`{"call": {"tool": "free", "again": true}}`, `{"call": {"tool": "book", "args": {"id": "S1"}, "again": true}}`, `{"advance": "shop.done"}`,
		}[len(req.Messages)/2]}
	})
	r := newRig(t, diary, func(r *rig) { r.options.Director = director.Model(model.OpenAI) })
	r.on("/report", reply(http.StatusBadRequest, "{}"))
	r.start()
	require.Equal(t, []string{"free", "book", "report"}, toolNames(r.send(wire.Input{ID: "book", Kind: wire.KindUtterance, Text: "The first free time."})))
	r.requireFailed("report")

	r.on("/report", nil)
	_, err := r.session.Reset(r.ctx, client.ResetOptions{FromStart: true})
	require.NoError(t, err)
	r.requireOutcome("booked")
	require.Len(t, director.Requests(), 3)
	require.Len(t, r.seen("/book"), 1)
	reports := r.seen("/report")
	require.Len(t, reports, 2)
	require.Contains(t, reports[0].body, "user: The first free time.")
	require.Equal(t, reports[0].body, reports[1].body)
	require.Equal(t, reports[0].header.Get("Idempotency-Key"), reports[1].header.Get("Idempotency-Key"))
}
