package gateway_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

const lateLine = "Your reference is R7."

// inBackground books while the call goes on.
var inBackground = []string{
	"{id: book, steps:", `{id: book, background: true, say: "Your reference is {{ results.booking.data.ref }}.", steps:`,
	`say_verbatim: "You are booked, and your reference is {{ results.booking.data.ref }}."`, "auto: true",
}

func TestLiveAnnouncementComesAtAPause(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: inBackground})
	l := r.liveAtConfirm()
	require.Equal(t, "Anything else?", l.says("yes").hears())
	r.release()
	require.Equal(t, lateLine, l.listens())
	require.Contains(t, l.cutsIn("Your").says("pardon").hears(), lateLine, "it was talked over")
	require.Equal(t, "shop.more", r.untilIdle().Checkpoint)
	r.wrote(1)
}

func TestAnAnnouncementOpensTheNextChatReply(t *testing.T) {
	r := newRig(t, setup{edits: []string{"{id: receipt, steps:", `{id: receipt, say: "We have your {{ event.payload.amount }}.", steps:`}})
	c := r.call()
	c = c.played(c.must())
	turn, err := r.session.Send(t.Context(), wire.Input{Kind: wire.KindWebhook, Name: "paid", Payload: []byte(`{"amount": 40}`)})
	require.NoError(t, err)
	require.Equal(t, "shop.chat", turn.Checkpoint)
	c = c.says("hello")
	reply := c.must()
	require.Equal(t, "We have your 40. I heard hello.", reply)
	require.Equal(t, "I heard again.", c.played(reply).says("again").must())
}

func TestSayWhileCoversItsTool(t *testing.T) {
	const line = "I am booking that."
	r := newRig(t, setup{slowTool: true, edits: []string{"{id: book, method:", "{id: book, say_while: " + line + ", method:"}})
	l := r.liveAtConfirm().says("yes")
	for strings.TrimSpace(l.next(wire.LiveWords).Text) != line {
	}
	view, err := r.session.Speech(t.Context())
	require.NoError(t, err)
	require.Equal(t, line, view.Filler)
	r.release()
	r.untilIdle()
	view, err = r.session.Speech(t.Context())
	require.NoError(t, err)
	require.Equal(t, filler, view.Filler)
}

// slowLookUp makes the booking a look-up that is held open, and lets the caller ask for a person or a balance.
func slowLookUp(t *testing.T) *rig {
	return newRig(t, setup{
		slowTool: true,
		edits: append([]string{
			"{id: book, method: POST,", "{id: book,",
			"{when: They are done, to: shop.bye}", "{when: They want the balance, to: shop.balance}",
			"      - {id: bye,", "      - {id: balance, say_verbatim: You owe 12.}\n      - {id: bye, handover: true,",
			"handlers:", "interrupts: [{id: person, when: They want a person, to: shop.bye}]\nhandlers:",
		}, holdSoon...),
		director: func(req fakemodel.Request) fakemodel.Reply {
			switch words := req.LastUser(); {
			case strings.HasSuffix(words, `a person"`):
				return fakemodel.Reply{Text: `{"interrupt": "person"}`}
			case strings.HasSuffix(words, `my balance"`) && strings.Contains(req.System, "shop.balance"):
				return fakemodel.Reply{Text: `{"advance": "shop.balance"}`}
			}
			return fakemodel.Reply{Text: verdict(req)}
		},
	})
}

func TestAChatCallerGetsAPersonDuringALookUp(t *testing.T) {
	r := slowLookUp(t)
	c := r.atConfirm().says("yes")
	c = c.played(c.must())
	r.untilToolRuns()
	c = c.says("a person")
	reply := c.must()
	for !strings.Contains(reply, goodbye) { // on a busy machine the hold line comes first
		reply = c.played(reply).must()
	}
	view, err := r.session.Speech(t.Context())
	require.NoError(t, err)
	require.Equal(t, wire.ActionTransfer, view.Action.Kind)
}

func TestLiveRequestDuringALookUpIsServedAfterIt(t *testing.T) {
	r := slowLookUp(t)
	l := r.live()
	l.hears()
	for l.says("a repair"); !strings.Contains(l.hears(), "Shall I book"); {
	}
	l.says("yes").hears()
	r.untilToolRuns()
	l.says("my balance").hears()
	r.release()
	heard := ""
	for !strings.Contains(heard, "You owe 12.") {
		heard += l.hears()
	}
	require.Contains(t, heard, booked)
}
