package talker

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/client/wire"
)

// history is a platform's copy of the conversation, cut at the caller's last words.
type history struct {
	// said holds the caller's messages.
	said []string
	// unanswered counts the last of them that have nothing of ours between.
	unanswered int
	// preceding is what the platform says it played just before the last.
	preceding string
	// replies is true if the platform keeps our side at all.
	replies bool
	// played holds our messages, and since counts those after the caller's last.
	played []string
	since  int
	// silences counts the messages since the caller's last that report silence. It is 0 unless one ends the history.
	silences int
}

func readHistory(messages []wire.Message) history {
	var h history
	var played []string
	silent := false
	for _, m := range messages {
		switch text := strings.TrimSpace(m.Content); {
		case m.Role == wire.RoleUser && strings.Trim(text, ".…") == "", m.Role == wire.RoleSystem && len(played) > 0:
			h.silences, silent = h.silences+1, h.replies
		case text == "":
		case m.Role == wire.RoleAssistant:
			silent = false
			played, h.played, h.replies = append(played, text), append(h.played, text), true
		case m.Role == wire.RoleUser:
			if len(played) > 0 {
				h.unanswered = 0
			}
			h.said, h.unanswered = append(h.said, text), h.unanswered+1
			h.preceding, played, h.silences = strings.Join(played, " "), nil, 0
		}
	}
	if !silent {
		h.silences = 0
	}
	h.since = len(played)
	return h
}

// back returns the caller's message n before the last.
func (h history) back(n int) string { return h.said[len(h.said)-1-n] }

// heardOf returns how much of a reply the history shows as played just before
// the caller's last message. ok is false if it shows nothing either way, as when
// the platform drops or rewords our side. spare holds the fillers.
func (h history) heardOf(reply string, spare ...string) (share float64, ok bool) {
	bare := func(text string) words {
		w := wordsOf(text)
		for _, s := range spare {
			w = w.without(wordsOf(s))
		}
		return w
	}
	said := bare(reply)
	switch {
	case !h.replies || said == "":
		return 0, false
	case bare(h.preceding).contains(said):
		return 1, true
	}
	starts := []string{h.preceding}
	if h.preceding != "" {
		starts = append(starts, h.played[len(h.played)-h.since-1])
	}
	for _, text := range starts {
		// The cut may fall inside a word.
		if heard := bare(text); said.startsWith(words(strings.TrimSpace(string(heard)))) {
			return float64(len(heard)) / float64(len(said)), true
		}
	}
	return 0, false
}

// mark is an input id that says which request it came from. The session lists
// its recent ids, so every replica can recognise that request again.
//
// Counts of messages cannot serve as ids: they start again after a reconnection,
// and stand still once a platform truncates its history.
type mark struct {
	// turn counts the session's turns. A revision has the number of what it revises.
	turn int
	// before, preceding and text are digests of the caller's earlier messages, of what was
	// played before the last, and of the last message.
	before, preceding, text string
}

const markPrefix = "chat"

func (m mark) id() string {
	return strings.Join([]string{markPrefix, strconv.Itoa(m.turn), m.before, m.preceding, m.text}, ":")
}

// rejoinID is the id of the note that records a reconnection after a turn.
func rejoinID(turn int) string { return fmt.Sprintf("%s:%d:rejoin", markPrefix, turn) }

// digest is salted, or a PIN could be found from the id of its utterance.
func (v view) digest(texts ...string) string {
	hash := sha256.New()
	hash.Write([]byte(v.Salt))
	for _, text := range texts {
		fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return fmt.Sprintf("%.5x", hash.Sum(nil))
}

// earlier is a recent input that came from a history.
type earlier struct {
	wire.Received
	mark
}

func (v view) marks() []earlier {
	var marks []earlier
	for _, r := range v.Recent {
		if f := strings.Split(r.ID, ":"); len(f) == 5 && f[0] == markPrefix {
			if turn, err := strconv.Atoi(f[1]); err == nil {
				marks = append(marks, earlier{r, mark{turn: turn, before: f[2], preceding: f[3], text: f[4]}})
			}
		}
	}
	return marks
}

func (v view) lastMark() (last earlier) {
	if marks := v.marks(); len(marks) > 0 {
		last = marks[len(marks)-1]
	}
	return last
}

// relation is how a request stands to the turns that the session has had.
type relation int

const (
	// unrelated is a new turn that shows no knowledge of the last one.
	unrelated relation = iota
	// next is the turn after the last.
	next
	// revision is the last turn in other words.
	revision
	// repeat is a request that the session has had.
	repeat
)

// place finds the utterance that a history ends with. When in doubt it says
// repeat: a caller who is asked again loses a moment, but a retry that is taken
// for a second "yes" can confirm what the first one supplied.
func (h history) place(v view) (wire.Input, relation) {
	marks, last := v.marks(), v.lastMark()
	m := mark{before: v.digest(h.said[:len(h.said)-1]...), preceding: v.digest(h.preceding), text: v.digest(h.back(0))}
	// Our latest reply in the history shows that the caller spoke after it.
	heardReply := wordsOf(h.preceding).contains(wordsOf(v.lastReply()))
	follows := len(h.said) > 1 && v.digest(h.back(1)) == last.text
	// A short history can match an old one exactly and still be new.
	recurs := heardReply && (follows || len(h.said) == 1)

	rel, rejoined := unrelated, false
	for _, e := range slices.Backward(marks) {
		rejoined = rejoined || v.has(rejoinID(e.turn))
		current := e.turn == last.turn && !rejoined
		switch {
		case e.before != m.before:
		case current && (e.preceding == m.preceding || !heardReply):
			if e.text == m.text {
				return wire.Input{ID: e.ID}, repeat
			}
			rel = revision
		case e.text == m.text && e.preceding == m.preceding && rel != revision && !recurs && (!rejoined || h.preceding != ""):
			return wire.Input{ID: e.ID}, repeat
		}
	}

	in := wire.Input{Kind: wire.KindUtterance, Text: h.back(0)}
	if rel == revision {
		now, was := wordsOf(in.Text), wordsOf(v.lastWords())
		// A decision cannot be taken back, and a shorter transcript is an older one.
		if last.Kind == wire.KindApproval || last.Waiting && now != was && was.startsWith(now) {
			return wire.Input{ID: last.ID}, repeat
		}
		m.turn, in.Position = last.turn, cmp.Or(last.Position, last.turn)
	} else {
		m.turn, in.Position = last.turn+1, last.turn+1
		if follows {
			rel = next
		}
		// Words that come before the last ones were acted on or answered are the rest
		// of the same turn: "yes", then "no, wait".
		if rel == next && last.Waiting && v.Phase != wire.PhaseWorking && !v.Agents && !v.has(reportID(last.ID)) {
			in.Position = last.Position
		}
	}
	in.ID, in.Text = m.id(), h.utterance(v, m.turn-in.Position+1)
	return in, rel
}

// utterance joins the caller's last n messages, and those just before them
// that never reached the session.
func (h history) utterance(v view, n int) string {
	marks := v.marks()
	// Older messages than the marks reach back to would all look new.
	const longest = 4
	for n < min(h.unanswered, longest) {
		text := v.digest(h.back(n))
		if slices.ContainsFunc(marks, func(e earlier) bool { return e.text == text }) {
			break
		}
		n++
	}
	return strings.Join(h.said[max(0, len(h.said)-n):], " ")
}
