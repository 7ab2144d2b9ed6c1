package workflows

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
)

// parseStart reads the workflow's argument, and opens what is sealed in it.
func (s *session) parseStart(raw converter.RawValue) (wire.Start, error) {
	data := raw.Payload().GetData()
	if fields := map[string]json.RawMessage{}; !s.version.KnowsSession() && json.Unmarshal(data, &fields) == nil && fields["session"] != nil {
		delete(fields, "session")
		data, _ = json.Marshal(fields) // it came from JSON
	}
	arg, err := wire.ParseStart(data)
	if err == nil {
		err = s.checkSize(raw.Payload().GetData(), arg.Sealed)
	}
	if err != nil {
		return arg, fmt.Errorf(`start a session with {"playbook": NAME, "slots": {...}, "session": {...}}: %w`, err)
	}
	if slots := seal.Box[wire.Values](arg.Sealed); len(slots) > 0 {
		arg.Slots, err = slots.OpenFromClient(s.Keys)
		s.SealsResult = slots.Showable()
		saltFrom(s, slots)
	}
	if err == nil && len(arg.Session.Sealed) > 0 {
		arg.Session, err = seal.Box[wire.Session](arg.Session.Sealed).OpenFromClient(s.Keys)
	}
	if errors.Is(err, seal.ErrWrongKey) {
		waitForAnotherWorker(err)
	}
	return arg, err
}

// checkSize holds a run to the limit as its own version measured it.
func (s *session) checkSize(data, sealed []byte) error {
	if s.version.CountsEscapes() && len(data)-base64.StdEncoding.EncodedLen(len(sealed)) > wire.MaxInputBytes {
		return fmt.Errorf("the input is %d bytes, over the limit of %d KiB", len(data), wire.MaxInputBytes>>10)
	}
	return nil
}

func startDigest(arg wire.Start) string {
	data, _ := json.Marshal(wire.Start{Slots: arg.Slots, Session: arg.Session}) // it came from JSON
	return tool.Digest(string(data))
}

// laterStart gives a start input an id of its own if it brings something that the
// first start did not. It reports whether it does, and so is for the engine.
func (s *session) laterStart(in *wire.Input) bool {
	if in.Kind != wire.KindStart || !s.version.KnowsSession() {
		return false
	}
	arg := wire.Start{Slots: in.Slots}
	readable := len(in.Session) == 0 || json.Unmarshal(in.Session, &arg.Session) == nil
	if readable && (len(arg.Slots) == 0 && arg.Session.IsZero() || startDigest(arg) == s.startedWith) {
		return false
	}
	if in.ID == "" || in.ID == wire.OpeningID {
		in.ID = wire.OpeningID + ":" + startDigest(arg)
	}
	return true
}
