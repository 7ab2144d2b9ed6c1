package talker

import (
	"cmp"
	"context"

	"github.com/offstage/offstage/client/wire"
)

// sayWhile returns the line of the tool that is running, if it has one.
func (v view) sayWhile() string {
	if v.SayWhile == nil {
		return ""
	}
	return v.SayWhile.Line
}

// withUsualFiller keeps a tool's line from outlasting the tool.
func withUsualFiller(speech wire.Speech) wire.Speech {
	if speech.SayWhile != nil {
		speech.Filler = speech.SayWhile.Usual
	}
	return speech
}

// followTools makes each running tool's say_while the filler, until stop is called.
func (x *reply) followTools(ctx context.Context) (stop func()) {
	if x.view.SayWhile == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	done, usual, last := make(chan struct{}), x.Filler, x.view.sayWhile()
	follow := func(v view) {
		switch line := v.sayWhile(); line {
		case last:
		case "":
			x.voice.changeFiller(usual, longestGap)
		default:
			x.voice.changeFiller(line, x.FillerAfter) // a quick tool needs no line
		}
		last = v.sayWhile()
	}
	x.voice.changeFiller(cmp.Or(last, usual), longestGap)
	go func() {
		defer close(done)
		for _, err := range x.session.Changes(ctx) {
			if err != nil {
				return // the wait itself reports what matters
			}
			if v, err := x.look(ctx); err == nil {
				follow(v)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		x.voice.changeFiller(usual, longestGap)
	}
}
