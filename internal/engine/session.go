package engine

import (
	"time"

	"github.com/offstage/offstage/client/wire"
)

// Session is an Engine with its idle timeout and its linger.
type Session struct {
	Engine
	times
	// Grace is a time before which neither runs out.
	Grace time.Time
}

// times holds when the idle timeout began to run, and when the linger did.
type times struct {
	LastInput time.Time `json:"last_input"`
	EndedAt   time.Time `json:"ended_at"`
}

// Due is what time asks of a session that has no input waiting.
type Due int

// What can be due.
const (
	Nothing Due = iota
	// Expiry asks for Expire, and Idle for GiveUp.
	Expiry
	Idle
	// Close means that the call has ended and its linger is over.
	Close
)

// Due says what is due now. An ended session outstays its linger for as long as
// a result has yet to expire.
func (s *Session) Due(now time.Time) Due {
	at, expiring := s.NextExpiry()
	switch {
	case expiring && !at.After(now) && (s.Ended() || !at.After(s.Deadline())):
		return Expiry
	case now.Before(s.Deadline()), expiring && s.Ended():
		return Nothing
	case s.Ended():
		return Close
	}
	return Idle
}

// Next is when something next falls due, given that nothing is due now.
func (s *Session) Next(now time.Time) time.Time {
	at := s.Deadline()
	if expiry, ok := s.NextExpiry(); ok && (expiry.Before(at) || !at.After(now)) {
		return expiry
	}
	return at
}

// Ended reports whether the call is over.
func (s *Session) Ended() bool {
	_, ended := s.Outcome()
	return ended
}

// Patience returns how long the session waits for an input, and since when.
func (s *Session) Patience() (time.Duration, time.Time) {
	if s.Ended() {
		return s.Linger(), s.EndedAt
	}
	return s.IdleTimeout(), s.LastInput
}

// Deadline is when the session ends if it has not, and closes if it has.
func (s *Session) Deadline() time.Time {
	wait, since := s.Patience()
	if s.Grace.After(since.Add(wait)) && wait > 0 {
		return s.Grace
	}
	return since.Add(wait)
}

// Took starts the idle timeout afresh after an input's turn, and the linger
// after the turn that ended the call. in is zero for a turn that time brought about.
func (s *Session) Took(in wire.Input, now time.Time) {
	if in.ID != "" && in.ID != wire.OpeningID {
		s.LastInput = now
	}
	if s.Ended() && s.EndedAt.IsZero() {
		s.EndedAt = now
	}
}

// GiveUp ends a call whose caller has gone. An idle one ended at its Deadline.
func (s *Session) GiveUp(outcome wire.Outcome) wire.Turn {
	if outcome == wire.OutcomeIdle {
		s.EndedAt = s.Deadline()
	}
	s.End(outcome)
	return wire.Turn{Version: s.Journal().Version, Ended: true, Outcome: outcome}
}
