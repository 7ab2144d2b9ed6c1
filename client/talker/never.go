package talker

import (
	"regexp"
	"slices"
	"strings"
)

// sentenceEnd needs the space after a full stop, so that 12.50 stays in one sentence.
var sentenceEnd = regexp.MustCompile(`[.!?]+["'’”)\]]*\s+|[。！？।\n]+\s*`)

// censor takes out of a model's stream each sentence that holds a never_say phrase.
// Without the phrase alone, the rest of the claim would still be said.
type censor struct {
	phrases []string
	held    string
}

func newCensor(phrases []string) *censor {
	c := &censor{}
	for _, phrase := range phrases {
		if phrase = strings.TrimRight(plainly(phrase), ".!?。！？।"); phrase != "" {
			c.phrases = append(c.phrases, phrase)
		}
	}
	return c
}

func plainly(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(text, "’", "'")), " "))
}

// pass returns the sentences that have ended and may be said.
func (c *censor) pass(delta string) (allowed string) {
	if c.phrases == nil {
		return delta
	}
	c.held += delta
	from := 0
	for _, end := range sentenceEnd.FindAllStringIndex(c.held, -1) {
		if sentence := c.held[from:end[1]]; !c.endsInPhrase(sentence) {
			allowed, from = allowed+c.allow(sentence), end[1]
		}
	}
	c.held = c.held[from:]
	return allowed
}

// endsInPhrase reports whether a full stop may be one within a phrase, as in "Dr. Lind".
func (c *censor) endsInPhrase(sentence string) bool {
	said := plainly(sentence)
	return slices.ContainsFunc(c.phrases, func(phrase string) bool {
		return slices.ContainsFunc(sentenceEnd.FindAllStringIndex(phrase, -1), func(end []int) bool {
			return strings.HasSuffix(said, strings.TrimSpace(phrase[:end[1]]))
		})
	})
}

// rest returns what is left when the stream has ended.
func (c *censor) rest() string { return c.allow(c.held) }

func (c *censor) allow(sentence string) string {
	said := plainly(sentence)
	if slices.ContainsFunc(c.phrases, func(phrase string) bool { return strings.Contains(said, phrase) }) {
		return ""
	}
	return sentence
}
