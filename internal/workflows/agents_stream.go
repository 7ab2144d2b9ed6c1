package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/secret/seal"
)

// releaseWords puts the start of a question's answer in the speech view as it comes, until
// stop, which returns it. An answer to words that the caller has since revised is not begun.
func (s *session) releaseWords(stream string) (stop func() string) {
	if stream == "" {
		return func() string { return "" }
	}
	signals := workflow.GetSignalChannelWithOptions(s.ctx, plugin.WordsSignal,
		workflow.SignalChannelOptions{Description: "For workers: the start of an agent's answer. It is sealed."})
	stopped := false
	drain := func() {
		for {
			var sealed seal.Box[plugin.Words]
			if stopped || !signals.ReceiveAsync(&sealed) {
				return
			}
			words, err := sealed.Open(s.Keys)
			if errors.Is(err, seal.ErrWrongKey) {
				waitForAnotherWorker(err)
			}
			if words.Stream == stream && words.From == len(s.released) && (words.From > 0 || !s.inbox.revised()) {
				s.released += words.Text
			}
		}
	}
	workflow.Go(s.ctx, func(ctx workflow.Context) {
		for !stopped && workflow.Await(ctx, func() bool { return stopped || signals.Len() > 0 }) == nil {
			drain()
		}
	})
	return func() (released string) {
		drain()
		released, s.released, stopped = s.released, "", true
		return released
	}
}
