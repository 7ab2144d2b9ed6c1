package wire

import (
	"encoding/json"
	"time"
)

// A speech loop may ask the Director itself, and so have the reply worded in the same answer,
// and may begin on a turn before its words are final. Temporal records these names. All that they carry is sealed.
const (
	// QueryForesee takes a Foresee and answers with a Foresight.
	QueryForesee = "foresee"
	// SignalVerdict takes a Judged.
	SignalVerdict = "verdict"
	// UpdateLookUp takes a Foresee whose Input has a verdict. It makes the look-ups that this would lead
	// to, and keeps their answers for the next turn. It changes nothing else.
	UpdateLookUp = "look_up"
	// ErrorNoLookUp rejects one that would lead to none.
	ErrorNoLookUp = "NoLookUp"
)

// DirectorTimeout bounds one verdict, retries included. A caller is waiting.
const DirectorTimeout = 15 * time.Second

// JudgingPatience is how long a session waits for a Judged, from the utterance or from the last one.
const JudgingPatience = 3 * time.Second

// Foresee asks what an utterance would lead to. With no Verdict it is taken to decide nothing.
type Foresee struct {
	Input Input `json:"input,omitzero"`
	// Now is the time, which a session that is waiting does not know.
	Now time.Time `json:"now,omitzero"`
	// Talker names the model that words replies. If it is the Director too, the Prompt asks for the reply.
	Talker string `json:"talker,omitempty"`
}

// Foresight is what an utterance would lead to. It is zero while the session is at work on another input.
type Foresight struct {
	// Version is the session's now.
	Version int `json:"version,omitempty"`
	// Prompt is for the model that Director names. It is nil if the turn needs no model's verdict.
	Director string  `json:"director,omitempty"`
	Prompt   *Prompt `json:"prompt,omitempty"`
	// Speech is the view after the turn, if that needs no tool but look-ups which have been answered, and
	// the Prompt does not ask for its reply.
	Speech *Speech `json:"speech,omitempty"`
	// LooksUp means that the turn needs a look-up that has no answer yet, and LookedUp one that has.
	LooksUp  bool `json:"looks_up,omitempty"`
	LookedUp bool `json:"looked_up,omitempty"`
	// MayLookUp and MayWrite mean that some verdict could lead to a look-up, or to a write.
	MayLookUp bool `json:"may_look_up,omitempty"`
	MayWrite  bool `json:"may_write,omitempty"`
	// Likely is the rule that leads to a look-up, if there is just one. A verdict that gives all of Needs is likely to take it.
	Likely string   `json:"likely,omitempty"`
	Needs  []string `json:"needs,omitempty"`
	// Secret means that the checkpoint asks for one, so nothing is to be done with unfinished words.
	Secret bool `json:"secret,omitempty"`
}

// Prompt asks the Director for a verdict.
type Prompt struct {
	// At is for Judged.
	At     int    `json:"at"`
	System string `json:"system"`
	// Stable is how many leading bytes of System stay the same from turn to turn.
	Stable     int             `json:"stable,omitempty"`
	Transcript string          `json:"transcript"`
	Schema     json.RawMessage `json:"schema"`
	// Briefs gives, by the verdict's advance, each Speech.Brief under which the answer's reply may be said.
	Briefs map[string][]string `json:"briefs,omitempty"`
}

// Judged is the Director's answer on an utterance that was sent as Judging. With
// neither a Verdict nor an Error, it says that the Director is still at work.
type Judged struct {
	// ID is the utterance's, and At its Prompt's. If the session has changed since, it asks the Director itself.
	ID      string   `json:"id"`
	At      int      `json:"at,omitempty"`
	Model   string   `json:"model,omitempty"`
	Verdict *Verdict `json:"verdict,omitempty"`
	Error   string   `json:"error,omitempty"`
	// Sealed holds the real Judged.
	Sealed []byte `json:"sealed,omitempty"`
}
