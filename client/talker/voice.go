package talker

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

// longestGap stays under the 10 s after which LiveKit gives up on a stream.
const longestGap = 8 * time.Second

// voice puts the pieces of one reply in order, and fills its silences.
type voice struct {
	ctx context.Context
	cut context.CancelCauseFunc
	say Say

	mu     sync.Mutex
	closed bool
	// timer says the filler when it is due.
	timer  *time.Timer
	due    time.Time
	filler string
	// last is the piece said last, and lines every Line so far.
	last  Piece
	lines []string
	said  strings.Builder
	// open is what has been said of a line that is still being written.
	open string
}

func newVoice(ctx context.Context, cut context.CancelCauseFunc, say Say) *voice {
	v := &voice{ctx: ctx, cut: cut, say: say}
	v.timer = time.AfterFunc(longestGap, v.fill)
	return v
}

func silentVoice(ctx context.Context) *voice {
	return newVoice(ctx, func(error) {}, func(Piece) error { return nil })
}

// fill is the timer's. It may have waited for the lock while a piece was said,
// and a filler must not then cut into the sentence.
func (v *voice) fill() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !time.Now().Before(v.due) {
		v.cover(v.filler)
	}
}

// fillWith says a filler now.
func (v *voice) fillWith(filler string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cover(filler)
}

func (v *voice) cover(filler string) {
	if filler = strings.TrimSpace(filler); filler != "" {
		v.emit(Filler, filler+" ")
	}
}

// begun reports whether anything has been said, a filler included.
func (v *voice) begun() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last.Kind != ""
}

// newSentence keeps the next words apart from any before them.
func (v *voice) newSentence() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last.Kind == Words {
		v.last.Kind = Line
	}
}

// fillIn sets the timer. v.mu is held.
func (v *voice) fillIn(d time.Duration) {
	v.due = time.Now().Add(d)
	v.timer.Reset(d)
}

// fillAfter says filler unless something is said within d. Once anything has
// been, only the longest gap is filled.
func (v *voice) fillAfter(d time.Duration, filler string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.filler = filler; v.last.Kind == "" {
		v.fillIn(d)
	}
}

// changeFiller replaces the filler. It is due when it was, or in d if anything has been said.
func (v *voice) changeFiller(filler string, d time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.filler = filler; v.last.Kind != "" {
		v.fillIn(d)
	}
}

// line says each line that this reply has not said yet.
func (v *voice) line(lines ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, line := range lines {
		if line = strings.TrimSpace(masks.ReplaceAllString(line, "")); line != "" && !slices.Contains(v.lines, line) {
			v.lines = append(v.lines, line)
			if !v.finish(line) {
				v.emit(Line, line)
			}
		}
	}
}

func (v *voice) words(delta string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last.Kind != Words {
		delta = strings.TrimLeftFunc(delta, unicode.IsSpace)
	}
	if delta != "" {
		v.emit(Words, delta)
	}
}

// flush has what was said so far played, ahead of a wait.
func (v *voice) flush() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.emit(Filler, "")
}

func (v *voice) hold(line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.emit(Hold, strings.TrimSpace(line))
}

func (v *voice) emit(kind Kind, text string) {
	if v.closed || v.ctx.Err() != nil {
		return
	}
	follows := kind == Words && v.last.Kind == Words
	piece := Piece{Kind: kind, Text: text}
	if !follows && v.last.Kind != "" && !strings.HasSuffix(v.last.Text, " ") {
		piece.Text = " " + text
	}
	if err := v.say(piece); err != nil {
		v.cut(err)
		return
	}
	v.last = piece
	v.fillIn(longestGap)
	if kind == Line || kind == Words {
		if !follows {
			v.said.WriteByte(' ')
		}
		v.said.WriteString(text)
	}
}

// text returns the lines and words said so far.
func (v *voice) text() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return strings.TrimSpace(v.said.String())
}

func (v *voice) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	v.timer.Stop()
}
