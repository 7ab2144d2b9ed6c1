package talker

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestVoiceFillsSilences(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var heard []string
		v := newVoice(context.Background(), nil, func(p Piece) error {
			heard = append(heard, fmt.Sprintf("%s %q", time.Since(began), p.Text))
			return nil
		})
		v.fillAfter(400*time.Millisecond, "Wait.")
		time.Sleep(9 * time.Second)
		v.line("Done.", "Done.")
		v.fillAfter(time.Second, "Wait.")
		time.Sleep(2 * time.Second)
		v.words("\nAny")
		v.words("thing else?")
		v.close()
		time.Sleep(time.Minute)

		require.Equal(t, []string{`400ms "Wait. "`, `8.4s "Wait. "`, `9s "Done."`, `11s " Any"`, `11s "thing else?"`}, heard)
		require.Equal(t, "Done. Anything else?", v.text())
	})
}

func TestAFillerThatLosesTheRaceIsNotSaid(t *testing.T) {
	var heard string
	v := newVoice(t.Context(), nil, func(p Piece) error {
		heard += p.Text
		return nil
	})
	defer v.close()
	v.fillAfter(time.Hour, "Wait.")
	v.words("Your table")
	v.fill() // as a timer does that fired just before those words
	v.words(" is booked.")
	require.Equal(t, "Your table is booked.", heard)
}
