package talker

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

const askedFor = `{"properties": {"slots": {}, "advance": {}, "reply": {}}}`

func TestAnAnswerIsReadByteByByte(t *testing.T) {
	for _, c := range []struct {
		// decides is the text at whose end the verdict is known, from an orderly model.
		decides, rest, verdict, words string
		late                          bool
	}{
		{decides: `{"reply"`, rest: `: "Caf\u00e9 é \"9\"\n\ud83d\ude00 😀\\"}`, verdict: `{}`, words: "Café é \"9\"\n😀 😀\\"},
		{decides: `{"slots": {"a": "}, \"reply\""}, "advance": "j.b"`, rest: `, "reply": "Hi"}`, verdict: `{"slots": {"a": "}, \"reply\""}, "advance": "j.b"}`, words: "Hi"},
		{decides: "```json\n{\n \"advance\" : \"j.b\" ,\n \"note\"", rest: `: "Ask.", "reply": null}`, verdict: `{"advance": "j.b"}`},
		{decides: `{"reply"`, rest: `: "Hi", "slots": {"a": null}, "advance": null}`, verdict: `{}`, words: "Hi"},
		{decides: `{"reply"`, rest: `: "Hi", "advance": "j.b"}`, verdict: `{}`, words: "Hi", late: true},
		{rest: `{"advance": "j.b"}`},
		{rest: `I think {"reply": "Hi"}`},
	} {
		a, text, words, decided := newAnswer([]byte(askedFor)), c.decides+c.rest, "", ""
		for i := range len(text) {
			if words += a.add(text[i : i+1]); decided == "" && a.decided(true) {
				decided = text[:i+1]
				verdict, err := a.soFar()
				require.NoError(t, err)
				data, _ := json.Marshal(verdict)
				require.JSONEq(t, c.verdict, string(data))
			}
		}
		require.Equal(t, []any{c.decides, c.words, c.late}, []any{decided, words, a.late > 0}, text)
	}
}

func TestProseEndsNoVerdictOfAModelThatIsNotKnownToBeOrderly(t *testing.T) {
	a := newAnswer([]byte(askedFor))
	a.add(`{"slots": {}, "reply": "Hi"`)
	require.False(t, a.decided(false))
	a.add(`, "advance": "j.b"`)
	require.True(t, a.decided(false))
}

func TestSameWords(t *testing.T) {
	require.True(t, sameWords("where is it", "Where is it?"))
	require.True(t, sameWords("hola qué tal", "Hola, ¿qué tal?"))
	require.False(t, sameWords("pay 1.50", "pay 150"))
	require.False(t, sameWords("pay 1,500", "pay 1 500"))
	require.False(t, sameWords("yes", "yes no"))
}

func TestProseThatWasNotAskedForDecidesNothing(t *testing.T) {
	a := newAnswer([]byte(`{"properties": {"advance": {}}}`))
	a.add(`{"reply": "I will not charge you.", `)
	require.False(t, a.decided(true))
	a.add(`"advance": "j.pay"`)
	require.True(t, a.decided(true))
}
