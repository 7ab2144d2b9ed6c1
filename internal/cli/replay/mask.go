package replay

import (
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/secret"
)

// AppendMasked appends a turn with its input masked. known are the session's secrets after it,
// and are masked in the turns just before too, since a number may be given in pieces.
func AppendMasked(turns []Turn, turn Turn, known *secret.Set) ([]Turn, error) {
	in := turn.Input
	var err error
	turn.Input, _, err = secret.MaskKnowing(known, in)
	turn.Input.ID, turn.Input.Kind = in.ID, in.Kind
	turns = append(turns, turn)
	for i := max(0, len(turns)-transcript.Least); i < len(turns); i++ {
		t := &turns[i]
		t.Input.Text = known.Speech(t.Input.Text)
		for j, event := range t.Events {
			if event.Type == wire.EventUtterance {
				t.Events[j].Text = known.Speech(event.Text)
			}
		}
	}
	return turns, err
}
