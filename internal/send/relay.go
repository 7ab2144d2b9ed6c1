package send

import (
	"context"
	"sync"
	"time"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/pause"
)

// Each release is a write to a history. A model writes faster than a caller listens,
// so they grow further apart, and a quick answer needs none.
const (
	firstRelease   = 100 * time.Millisecond
	slowestRelease = 2 * time.Second
	maxReleased    = 16 << 10
)

// Release gives a session more of the answer that it is waiting for.
type Release func(context.Context, plugin.Words) error

// relay releases an answer's sentences as they settle, without ever holding up the model.
type relay struct {
	mu   sync.Mutex
	text []byte
	// released counts the bytes that may have reached the session. It is read only after stop.
	released int
	cancel   func()
	running  sync.WaitGroup
}

func (r *relay) start(ctx context.Context, stream string, release Release) {
	ctx, r.cancel = context.WithCancel(ctx)
	r.running.Go(func() {
		for wait := firstRelease; pause.For(ctx, wait); {
			r.mu.Lock()
			text := string(r.text)
			r.mu.Unlock()
			words := plugin.Words{Stream: stream, From: r.released, Text: plugin.Settled(text[r.released:])}
			if words.Text == "" {
				continue
			}
			r.released, wait = r.released+len(words.Text), min(wait*3/2, slowestRelease)
			if release(ctx, words) != nil {
				return // the rest comes with the whole answer
			}
		}
	})
}

func (r *relay) stop() {
	if r.cancel != nil {
		r.cancel()
		r.running.Wait()
	}
}

func (r *relay) hear(delta string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.text) < maxReleased {
		r.text = append(r.text, delta...)
	}
}
