package gateway

import (
	"context"
	"fmt"
	"sync"

	"github.com/offstage/offstage/client/talker"
)

// sharedReplies lets identical requests that overlap hear one reply. A platform
// that retries may play either answer, and the session records only one.
type sharedReplies struct {
	mu    sync.Mutex
	byKey map[string]*sharedReply
}

// sharedReply is guarded by sharedReplies.mu.
type sharedReply struct {
	listeners int
	stop      context.CancelFunc
	// more is closed, and replaced, when there is another piece or the reply is over.
	more   chan struct{}
	pieces []talker.Piece
	over   bool
	result talker.Result
	err    error
}

// join says the reply under key, and has compose make it if no one is. That goes on while anyone listens.
func (s *sharedReplies) join(ctx context.Context, key string, say talker.Say, compose func(context.Context, talker.Say) (talker.Result, error)) (talker.Result, error) {
	r := s.enter(ctx, key, compose)
	defer s.update(r, func() {
		if r.listeners--; r.listeners == 0 {
			r.stop()
			s.forget(key, r)
		}
	})
	for said := 0; ; {
		s.mu.Lock()
		now := *r
		s.mu.Unlock()
		for ; said < len(now.pieces); said++ {
			if err := say(now.pieces[said]); err != nil {
				return talker.Result{}, err
			}
		}
		if now.over {
			return now.result, now.err
		}
		select {
		case <-now.more:
		case <-ctx.Done():
			return talker.Result{}, ctx.Err()
		}
	}
}

func (s *sharedReplies) enter(ctx context.Context, key string, compose func(context.Context, talker.Say) (talker.Result, error)) *sharedReply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byKey[key]; r != nil {
		r.listeners++
		return r
	}
	if s.byKey == nil {
		s.byKey = map[string]*sharedReply{}
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &sharedReply{listeners: 1, stop: stop, more: make(chan struct{})}
	s.byKey[key] = r
	go func() {
		var result talker.Result
		var err error
		defer func() {
			if p := recover(); p != nil { // net/http does not guard this goroutine
				err = fmt.Errorf("the reply panicked with a %T", p)
			}
			s.update(r, func() {
				r.over, r.result, r.err = true, result, err
				s.forget(key, r)
			})
		}()
		result, err = compose(ctx, func(piece talker.Piece) error {
			s.update(r, func() { r.pieces = append(r.pieces, piece) })
			return nil
		})
	}()
	return r
}

func (s *sharedReplies) update(r *sharedReply, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(r.more)
	r.more = make(chan struct{})
}

func (s *sharedReplies) forget(key string, r *sharedReply) {
	if s.byKey[key] == r {
		delete(s.byKey, key)
	}
}
