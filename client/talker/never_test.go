package talker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCensor(t *testing.T) {
	for model, want := range map[string]string{
		"Hello. The GREEN  fee is 12.50 today. Anything else?": "Hello. Anything else?",
		"The green fee is low":                                 "",
		"Green is a fee. Yes!":                                 "Green is a fee. Yes!",
		"नमस्ते। green fee सौ है। और कुछ?":                     "नमस्ते। और कुछ?",
		"I’m sure. Ask Dr. Lind. Good.":                        "Good.",
	} {
		for _, size := range []int{1, 3, 100} {
			c, out := newCensor([]string{"green fee", "I'm sure.", "Dr. Lind", " "}), ""
			for rest := []rune(model); len(rest) > 0; rest = rest[min(size, len(rest)):] {
				out += c.pass(string(rest[:min(size, len(rest))]))
			}
			require.Equal(t, want, strings.Join(strings.Fields(out+c.rest()), " "), "%q in pieces of %d", model, size)
		}
	}
	require.Equal(t, "No wait", newCensor(nil).pass("No wait"))
}
