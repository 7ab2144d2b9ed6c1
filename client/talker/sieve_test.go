package talker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSieve(t *testing.T) {
	for _, test := range []struct{ said, model, want string }{
		{"", "Your PIN is *** now.", "Your PIN is now."},
		{"", "It ends in ****", "It ends in"},
		{"", "2 * 3 is **six**", "2 * 3 is **six**"},
		{"You are booked. More?", "You are booked. More?", ""},
		{"You are booked.", "You are booked. Anything else?", "Anything else?"},
		{"You are booked.", "You are back. You are booked.", "You are back. You are booked."},
		{"Anything", "Anything else?", "else?"},
		{"Any", "Anything else?", "Anything else?"},
		{"You are booked.", "You", "You"},
	} {
		for _, size := range []int{1, 2, 5, 100} {
			s, out := newSieve(test.said), ""
			for rest := test.model; rest != ""; rest = rest[min(size, len(rest)):] {
				out += s.pass(rest[:min(size, len(rest))])
			}
			require.Equal(t, test.want, strings.Join(strings.Fields(out+s.rest()), " "), "%q in pieces of %d", test.model, size)
		}
	}
}
