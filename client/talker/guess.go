package talker

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/offstage/offstage/client/wire"
)

// A guess is a head start on an interim transcript.

// afterWord is punctuation that a recogniser adds when it finishes. That within 1.5 or 1,500 is none.
var afterWord = regexp.MustCompile(`[.,!?;:。，！？।؟]+(?:\s|$)|[¿¡]`)

// bare is text without the capital that opens it, or the full stop that ends it.
func bare(text string) string {
	first, size := utf8.DecodeRuneInString(strings.TrimSpace(text))
	return string(unicode.ToLower(first)) + strings.TrimRight(strings.TrimSpace(text)[size:], ".。।")
}

func unpunctuated(text string) string {
	return strings.Join(strings.Fields(afterWord.ReplaceAllString(text, " ")), " ")
}

func sameWords(a, b string) bool {
	return a == b || strings.EqualFold(unpunctuated(a), unpunctuated(b))
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// guess judges the words, makes the look-ups that they lead to, and words the reply.
// Until they are ripe it spends a request only where that may start a look-up.
func (h *headStart) guess(earlier []*headStart) {
	ctx, cancel := context.WithTimeout(h.ctx, foreseeTimeout)
	h.by.view, _ = h.by.look(ctx) // one that did not come foresees nothing
	cancel()
	h.begin(h.ctx, func(f wire.Foresight) bool {
		return !f.Secret && (f.MayLookUp && valuesIn(h.in.Text, h.in.Language) >= len(f.Needs) || h.awaitRipe())
	})
	go func() {
		if h.awaitRipe() {
			h.draft(h.Speech)
			h.borrow(earlier)
		}
	}()
	if j := h.judgment; j != nil {
		if <-j.known; j.verdict != nil {
			if f := h.rehearse(j.verdict); j.briefs() == nil && h.awaitRipe() {
				h.draft(f.Speech)
			}
		}
	}
}

func (h *headStart) awaitRipe() bool {
	select {
	case <-h.ripe:
	case <-h.wording.Done():
	}
	return h.wording.Err() == nil
}

// rehearse makes the look-ups that a verdict on the words leads to, and returns what then comes of the turn.
func (h *headStart) rehearse(verdict *wire.Verdict) wire.Foresight {
	q := wire.Foresee{Input: h.in}
	q.Input.Verdict = verdict
	foresee := func() (none wire.Foresight) {
		if f := h.foresee(h.ctx, q); f.Version == h.Version { // or else the turn has been taken
			return f
		}
		return none
	}
	f := foresee()
	if h.lookedUp.Store(f.LooksUp || f.LookedUp); f.LooksUp && h.by.session.LookUp(h.ctx, h.asOfNow(q)) == nil {
		f = foresee()
	}
	return f
}

// borrow words the reply from the look-ups that the start of the same words led to, in case the rest changes nothing.
func (h *headStart) borrow(earlier []*headStart) {
	var from *headStart
	for _, g := range earlier {
		if closed(g.ready) && g.judgment != nil && wordsOf(h.in.Text).startsWith(wordsOf(g.in.Text)) && (from == nil || g.lookedUp.Load() || !from.lookedUp.Load()) {
			from = g
		}
	}
	if from == nil || h.judgment == nil || !h.MayLookUp {
		return
	}
	if <-from.judgment.known; from.judgment.verdict != nil && !closed(h.judgment.known) {
		if f := h.rehearse(from.judgment.verdict); f.LookedUp {
			h.draft(f.Speech)
		}
	}
}

// serves reports whether a guess will do for the final words, in a session that has that view.
func (h *headStart) serves(in wire.Input, v view) bool {
	if !sameWords(h.in.Text, in.Text) || h.in.Cut != in.Cut || in.Language != h.in.Language && in.Language != v.Language || v.Phase != wire.PhaseIdle {
		return false
	}
	h.ripen()
	<-h.ready
	j := h.judgment
	return j != nil && h.Version == v.Version && (!closed(j.known) || j.err == nil) && h.fits(in.Text)
}

// fits reports whether the verdict holds for the same words as they are now spelled and punctuated.
func (h *headStart) fits(text string) bool {
	switch {
	case bare(h.in.Text) == bare(text):
		return true
	case !closed(h.ready) || h.judgment == nil:
		return false
	case h.MayWrite: // "No, charge it" is not "no charge it"
		return false
	case bare(unpunctuated(h.in.Text)) == bare(unpunctuated(text)):
		return true
	}
	return closed(h.judgment.known) && h.judgment.err == nil && !respelled(h.judgment.verdict, h.in.Text, text)
}

// respelled reports whether a verdict took text from the interim words that the final ones write otherwise.
func respelled(v *wire.Verdict, interim, final string) bool {
	data, _ := json.Marshal(v) // it came as JSON
	kept := strings.Fields(unpunctuated(final))
	return slices.ContainsFunc(strings.Fields(unpunctuated(interim)), func(word string) bool {
		return !slices.Contains(kept, word) && wordsOf(string(data)).contains(wordsOf(word))
	})
}
