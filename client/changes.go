package client

import (
	"context"
	"iter"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/internal/pause"
)

// Changes yields at once, and then whenever the session's queries may have new
// answers. Changes that come while the loop's body runs are yielded as one. The last
// thing that it yields is an error, or true once the session has closed.
//
// It follows the session's history by long poll, which involves no worker, so a
// session in which nothing happens costs nothing to listen to.
func (s *Session) Changes(ctx context.Context) iter.Seq2[bool, error] {
	return func(yield func(closed bool, err error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		changed, over := make(chan struct{}, 1), make(chan error, 1)
		go func() { over <- s.follow(ctx, changed) }()
		for yield(false, nil) {
			select {
			case <-changed:
			case err := <-over:
				yield(err == nil, err)
				return
			}
		}
	}
}

// follow tells changed of each finished workflow task, in this run and in those
// that continue-as-new or a reset starts. It returns nil when the last has closed.
func (s *Session) follow(ctx context.Context, changed chan<- struct{}) error {
	for {
		info, err := s.Describe(ctx)
		if err != nil || info.Status != Running && info.Status != continuedAsNew {
			return err
		}
		err = retry(ctx, func() error {
			for events := s.c.temporal.GetWorkflowHistory(ctx, s.id, info.RunID, true, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
				event, err := events.Next()
				if err != nil {
					return err
				}
				if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
					select {
					case changed <- struct{}{}:
					default:
					}
				}
			}
			return nil
		})
		if err != nil {
			return s.explain(err)
		}
	}
}

// soonAndOnChanges is Changes after a few quick looks. Most turns are over within
// milliseconds, and following a history begins with reading all of it.
func (s *Session) soonAndOnChanges(ctx context.Context) iter.Seq2[bool, error] {
	return func(yield func(closed bool, err error) bool) {
		for wait := time.Millisecond; wait < 30*time.Millisecond; wait = wait * 3 / 2 {
			if !yield(false, nil) {
				return
			}
			pause.For(ctx, wait) // if ctx has ended, the next look says so
		}
		s.Changes(ctx)(yield)
	}
}
