package agent_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/version"
)

func TestLinesFollowTheCallersLanguage(t *testing.T) {
	r := newRig(t, shop+`
speech:
  language: de
  filler: ""
  approval: {de: "Bestellung {{ args.order }} erstatten?", es: "¿Reembolso el pedido {{ args.order }}, {{ slots.name }}?"}
`, wire.Values{"name": "Ana"})
	asked := r.ask("till", calls(`refund {"order": 7}`)).Approval
	view := r.engine.Speech(nil)
	require.Equal(t, []string{"de", "Bestellung 7 erstatten?", " "}, []string{view.Language, view.Question, view.Filler})

	r.apply(wire.Input{Kind: wire.KindStart, Session: json.RawMessage(`{"language": "es-MX"}`)})
	require.Equal(t, "¿Reembolso el pedido 7, Ana?", r.engine.Speech(nil).Question)
	r.decide(asked.ID, "deny")

	r.fail["desk"] = true
	turn := r.apply(wire.Input{Kind: wire.KindUtterance, Text: "Allô ?", Language: "fr"})
	require.Equal(t, []string{"Désolé, un problème est survenu et je n'ai pas pu terminer."}, turn.Say)
}

func TestExtrasSpellingsOfADecision(t *testing.T) {
	for text, want := range map[string]wire.Decision{
		"allow once": wire.AllowOnce, "Allowed once": wire.AllowOnce, "allow for session": wire.AllowForSession, "allowed for this session": wire.AllowForSession,
	} {
		r := newRig(t, shop, nil)
		r.decide(r.ask("till", calls(`refund {"order": 7}`)).Approval.ID, text)
		require.Equal(t, "refund", r.calls[len(r.calls)-1].Tool.ID, text)
		got, _ := version.Current.ParseDecision(text)
		require.Equal(t, want, got)
		got, _ = version.First.ParseDecision(text)
		require.Equal(t, wire.Deny, got, "such a run stored it as a denial")
	}
}
