package talker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

func TestChooseLines(t *testing.T) {
	x := &reply{}
	expect := func(want ...string) {
		t.Helper()
		x.chooseLines()
		require.Equal(t, want, []string{x.Filler, x.HoldLine, x.Apology})
	}
	expect(DefaultFiller, DefaultHoldLine, DefaultApology)
	x.language = "es"
	expect("Un momento.", "Sigo trabajando en ello.", "Perdone, ¿puede repetirlo?")
	x.view.Language, x.view.Filler, x.given.Filler, x.given.HoldLine = "pt-BR", "Já vai.", "Wait.", "Hold."
	expect("Já vai.", "Hold.", "Desculpe, pode repetir?")
	x.send = &wire.Input{Language: "de"}
	require.Equal(t, "Auf Wiederhören.", x.parting())
}
