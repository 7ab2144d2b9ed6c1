package talker

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
)

const (
	// interimPause is the least that a transcript stands before it is taken to be all that the caller will say.
	// It is for a loop that does not report their voice.
	interimPause = 250 * time.Millisecond
	// A turn's guesses each cost a request. Those in mid-speech are only for starting a look-up.
	maxGuesses, maxMidSpeech = 8, 4
	leastMidSpeechWords      = 4
	maxInterimBytes          = 2 << 10
)

var endsSentence = regexp.MustCompile(`[^.][.?!。？！।؟]\s*$`)

// interim is what has been heard of a turn that is not over.
type interim struct {
	// latest is the transcript that came at that time, and is ripe when due.
	latest  wire.LiveIn
	at, due time.Time
	// speaking and stopped are what is known of the caller's voice.
	speaking, stopped bool
	// resumed means that their voice has begun again, and that no words have come of that yet.
	resumed bool
	guesses []*headStart
	// midSpeech counts those that were begun before they were due.
	midSpeech int
}

func (i *interim) voice(speaking bool) {
	resumed := speaking && (i.resumed || i.stopped && time.Since(i.due) < transcriptLag)
	if speaking && time.Since(i.at) > transcriptLag {
		stopAll(i.end()) // nothing came of those sounds
	}
	if i.speaking, i.stopped, i.resumed = speaking, !speaking, resumed; i.stopped {
		i.due = time.Now()
	}
}

// end returns the guesses at a turn that is over.
func (i *interim) end() (guesses []*headStart) {
	guesses, *i = i.guesses, interim{}
	return guesses
}

func (l *live) hearInterim(m wire.LiveIn) {
	i := &l.interim
	i.resumed = i.resumed && (i.latest.Text == "" || sameWords(m.Text, i.latest.Text))
	switch {
	case m.Stable || i.stopped || endsSentence.MatchString(m.Text):
		i.due = time.Now()
	case m.Text == i.latest.Text:
		return
	case i.speaking:
		i.due = time.Now().Add(longestSpeech)
	default:
		pause := interimPause
		if !i.at.IsZero() {
			pause = max(pause, time.Since(i.at)*5/4) // longer than the recogniser takes over a word
		}
		i.due = time.Now().Add(pause)
		time.AfterFunc(pause, func() { l.post(func() {}) })
	}
	i.latest, i.at = m, time.Now()
}

// saysMore reports whether unfinished words could start a look-up that the last guess, if any, did not.
func saysMore(text, language string, last *headStart) bool {
	if last == nil {
		return valuesIn(text, language) > 0 || len(strings.Fields(text)) >= leastMidSpeechWords
	}
	return valuesIn(text, language) > valuesIn(last.in.Text, language)
}

// guessIfDue begins on the latest transcript, once the session has all that came before it.
func (l *live) guessIfDue() {
	i, text := &l.interim, strings.TrimSpace(l.interim.latest.Text)
	if text == "" || len(text) > maxInterimBytes || l.current != nil || l.playing || l.unstored > 0 || len(i.guesses) >= maxGuesses {
		return
	}
	var last *headStart
	if n := len(i.guesses); n > 0 {
		last = i.guesses[n-1]
	}
	midSpeech := time.Now().Before(i.due)
	switch {
	case last != nil && sameWords(last.in.Text, text) && (!i.latest.Stable || last.fits(text)):
		if !midSpeech {
			last.ripen()
		}
		return
	case midSpeech && (i.midSpeech == maxMidSpeech || !saysMore(text, i.latest.Language, last)):
		return
	case midSpeech:
		i.midSpeech++
	}
	for _, earlier := range i.guesses {
		earlier.stopWording()
	}
	in := wire.Input{Kind: wire.KindUtterance, Text: text, Language: i.latest.Language, Cut: l.cut, Reports: true}
	h := (&reply{Options: l.options, given: l.options, session: l.session, orderly: &l.orderly}).newHeadStart(l.ctx, in)
	h.interim = true
	if !midSpeech {
		h.ripen()
	}
	go h.guess(slices.Clone(i.guesses))
	i.guesses = append(i.guesses, h)
}
