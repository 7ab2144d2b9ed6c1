package plugin

import "regexp"

// WordsSignal is how a worker gives a session the start of an answer. It carries sealed Words.
const WordsSignal = "offstage.Words"

// Words are more of the answer to the Question with that Stream, from the byte From on.
type Words struct {
	Stream string `json:"stream"`
	From   int    `json:"from"`
	Text   string `json:"text"`
}

// sentenceBreak's group ends where the next sentence begins.
var sentenceBreak = regexp.MustCompile(`([.!?।]["'”)]*\s+|[。！？]\s*|\n\s*)\S`)

// Settled returns the sentences of text that another has followed. The last is held back,
// so a lone "Let me check." that turns out to precede a call is never said.
func Settled(text string) string {
	breaks := sentenceBreak.FindAllStringSubmatchIndex(text, -1)
	if len(breaks) == 0 {
		return ""
	}
	return text[:breaks[len(breaks)-1][3]]
}
