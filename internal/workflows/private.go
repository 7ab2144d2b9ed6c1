package workflows

import (
	"encoding/json"
	"errors"
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
)

// privacy is what a session keeps of how it was started. Its JSON names are permanent.
type privacy struct {
	// SealsResult means that the start was sealed, so whoever made it can open the result.
	SealsResult bool `json:"seals_result,omitempty"`
	// Salt is wire.Speech's.
	Salt string `json:"salt,omitempty"`
}

// saltFrom takes the salt from the key of the first sealed value that the session meets.
func saltFrom[T any](s *session, box seal.Box[T]) {
	if s.Salt == "" && s.version.SealsValues() {
		s.Salt, _ = box.Hash(s.Keys, "salt "+workflow.GetInfo(s.ctx).FirstRunID) // it has been opened, or is empty
	}
}

// answer is what an update is answered with: its Turn, sealed if the update was.
func (s *session) answer(turn *wire.Turn, sealed bool) *wire.Turn {
	if !sealed {
		return turn
	}
	return &wire.Turn{
		Version: turn.Version, Checkpoint: turn.Checkpoint, Ended: turn.Ended, Outcome: turn.Outcome,
		Sealed: seal.Showable(s.Keys, turn, seal.Label{}),
	}
}

// stored is a result as the session closes with it.
func (s *session) stored(r wire.Result) wire.Result {
	if !s.SealsResult {
		return r
	}
	return wire.Result{Outcome: r.Outcome, Checkpoint: r.Checkpoint, Turns: r.Turns, Sealed: seal.Showable(s.Keys, r, seal.Label{})}
}

// failedWith is the error that closes a session as Failed. A sealed message goes
// where Temporal's own encoded failures keep theirs, which the UI has its codec open.
func (s *session) failedWith(r wire.Result) error {
	message := tool.Clip(wire.DescribeFailures(r.Failures), maxMessageBytes) + nextStep
	if !s.SealsResult {
		return temporal.NewNonRetryableApplicationError(message, wire.ErrorSessionFailed, nil, r)
	}
	convert, brief := temporal.GetDefaultFailureConverter(), s.brief(r.Failures)
	failure := convert.ErrorToFailure(temporal.NewNonRetryableApplicationError(brief, wire.ErrorSessionFailed, nil, s.stored(r)))
	failure.EncodedAttributes, _ = converter.GetDefaultDataConverter().ToPayload(struct { // text and bytes always encode
		Message string           `json:"message"`
		Sealed  seal.Box[string] `json:"sealed"`
	}{brief, seal.Showable(s.Keys, message, seal.Label{Field: "message"})})
	return convert.FailureToError(failure)
}

// maskQuery answers codec.QueryMask. Its argument is sealed, so that only one who has the key can learn from it.
func (s *session) maskQuery(asked seal.Box[lang.JSON]) (json.RawMessage, error) {
	value, err := asked.Open(s.Keys)
	if err != nil {
		return nil, err
	}
	whole, _ := value.Value.(*lang.Dict)
	id, _ := whole.Get("id")
	if s.engine == nil || s.isRetracing() || slices.ContainsFunc(s.inbox.waiting, func(t *ticket) bool { return t.input.ID == id }) {
		return nil, errors.New("the session has yet to judge it")
	}
	masked, _, err := secret.MaskKnowing(s.engine.Secrets(), value)
	return lang.AppendJSON(nil, masked.Value), err
}
