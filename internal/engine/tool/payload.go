package tool

import (
	"cmp"
	"fmt"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret/seal"
)

// MaxPayloadBytes is what stays under Temporal's 2 MB once it is in base64.
const MaxPayloadBytes = 1400 << 10

// Input is the argument of a tool's activity.
type Input struct {
	Shown
	// FirstRun is the session's first run id, which keys its claims.
	FirstRun string         `json:"first_run"`
	Sealed   seal.Box[Call] `json:"sealed"`
	// Run is the run that asked, if a reset voids the call.
	Run string `json:"run,omitempty"`
	// Earlier is what Dispatch was before the input was changed.
	Earlier string `json:"earlier,omitempty"`
	// Plain means that the call is one ordinary activity. The rest is for package dispatch.
	Plain  bool   `json:"plain,omitempty"`
	Permit Permit `json:"permit,omitzero"`
	// Stray means that the permit's holder has missed a workflow task already.
	Stray bool `json:"stray,omitempty"`
	// Wait is how long a local activity may wait for the answer, and Task is where it runs.
	Wait time.Duration `json:"-"`
	Task Task          `json:"-"`
}

// Shown is a call's masked request. Request has only its method, unless the session began on the first release.
type Shown struct {
	Request Request           `json:"request,omitzero"`
	Asked   seal.Box[Request] `json:"asked,omitempty"`
}

// Task says when Temporal began a workflow task, by its own clock, and for how long.
type Task struct {
	Started time.Time
	Timeout time.Duration
}

// NewInput seals a call. With an error, the input is over MaxPayloadBytes.
func NewInput(keys *seal.Keys, call Call, firstRun string) (Input, error) {
	in := Input{Shown: Shown{Request: call.Shown}, FirstRun: firstRun, Sealed: seal.Seal(keys, call)}
	if call.SealsValues {
		in.Shown = Shown{Request{Method: call.Shown.Method}, seal.Showable(keys, call.Shown, seal.Label{Field: "request"})}
	}
	if len(in.Sealed) > MaxPayloadBytes {
		return in, fmt.Errorf("the values it reads are over %d KiB compressed", MaxPayloadBytes>>10)
	}
	return in, nil
}

// Void reports whether a reset has copied the call into another run, which will think again.
func (in Input) Void(run string) bool { return in.Run != "" && in.Run != run }

// Announce marks the call as Announced. The mark is sealed, so that a build
// which would send the call unannounced cannot open it.
func (in Input) Announce(keys *seal.Keys, call Call) Input {
	call.Announced = true
	in.Earlier, in.Sealed = in.Dispatch(), seal.Seal(keys, call)
	return in
}

// Afresh returns the input of the activity that follows one which lapsed.
func (in Input) Afresh() Input {
	in.Earlier, in.Permit, in.Stray = in.Dispatch(), Permit{}, false
	return in
}

// HasValues and Get make an Input a converter.EncodedValues, which the dynamic
// activity takes: the SDK passes a local activity's arguments as they are.
func (Input) HasValues() bool { return true }

// Get copies in.
func (in Input) Get(into ...any) error {
	*into[0].(*Input) = in
	return nil
}

// Open returns the call. It fails for one that only a newer build would send rightly.
func (in Input) Open(keys *seal.Keys, session string) (Call, error) {
	call, err := in.Sealed.OpenExactly(keys)
	call.Shown, call.Session, call.FirstRun, call.Dispatch = in.Request, session, in.FirstRun, in.Dispatch()
	if err == nil && len(in.Asked) > 0 {
		call.Shown, err = in.Asked.Open(keys)
	}
	return call, err
}

// Dispatch is the same for each of Temporal's attempts at one call, and differs
// for any other, since sealing draws a nonce.
func (in Input) Dispatch() string {
	if id := cmp.Or(in.Permit.ID, in.Earlier); id != "" {
		return id
	}
	return Digest(string(in.Sealed))
}

// Permit gives one call to the worker process that issued it, which sends the
// call at most once. To any other worker it says that the call may have left.
// It does for a call that leaves outside a regular activity what being the first
// attempt does for one inside.
type Permit struct {
	// ID is also that of the call's regular activity, if it comes to need one.
	ID   string `json:"id"`
	Run  string `json:"run"`
	Tool string `json:"tool"`
	Step string `json:"site"`
	// Fingerprint is empty in a permit from the first release.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Covers reports whether p was issued for call: the same request, at the same step.
func (p Permit) Covers(call Call) bool {
	return p.Tool == call.Tool.ID && p.Step == call.Step && (p.Fingerprint == "" || p.Fingerprint == call.Fingerprint)
}

// Held reports whether c is a write that one worker holds from before it leaves until it is answered.
func (c Call) Held() bool { return !c.ReadOnly() && !c.Rejoins() }

// Unrepeatable reports whether only its first holder may send c, since it is not safe and has no claim.
func (c Call) Unrepeatable() bool { return c.Held() && !c.Safe() && c.Once == nil }

// Output is the result of a tool's activity.
type Output struct {
	// Shown is repeated by a local activity, whose input history does not keep.
	Shown
	// Pending means that a local activity has left the call to a regular one.
	Pending bool `json:"pending,omitempty"`
	// Permit is that of a Pending call, if it has one.
	Permit Permit `json:"permit,omitzero"`
	// Next is the permit of the call that follows, if the worker is sending that ahead.
	Next Permit `json:"next,omitzero"`
	// Quick means that the tool has been answering this worker soon enough for the short lane.
	Quick bool `json:"quick,omitempty"`
	// Lapsed means that the call's holder has not sent it and never will, so it may be dispatched afresh.
	Lapsed bool `json:"lapsed,omitempty"`
	// Awaits is what a Late answer would name, if the result is unknown.
	Awaits string `json:"awaits,omitempty"`
	// Waited is how long a local activity held up its workflow task.
	Waited time.Duration `json:"waited_ns,omitempty"`
	// Result has no data, and only a brief error, if there is an Answer.
	Result Result            `json:"result,omitzero"`
	Answer seal.Box[answer]  `json:"answer,omitempty"`
	Sealed seal.Box[Private] `json:"sealed,omitempty"`
}

// answer is the masked part of a Result that may hold values.
type answer struct {
	Data  lang.JSON `json:"data,omitzero"`
	Error string    `json:"error,omitempty"`
}

// SignalLate is the signal by which a worker gives a session a Late.
const SignalLate = "offstage.LateAnswer"

// Late is an answer that its activity did not take.
type Late struct {
	Activity string          `json:"activity"`
	Answer   wire.LateAnswer `json:"answer"`
}

// Late describes r as an answer that came too late.
func (r Result) Late() wire.LateAnswer {
	return wire.LateAnswer{OK: r.OK, Status: wire.Status(r.Status), Error: r.Brief(), Unsent: r.Unsent}
}

// Output seals a result of c.
func (c Call) Output(keys *seal.Keys, r Result) Output {
	out := Output{Result: r}
	if p := r.Private; p.Data.Value != nil || p.Env != nil || p.Slots != nil || len(p.Secrets)+len(p.Numerals) > 0 {
		out.Sealed = seal.Seal(keys, p)
	}
	if out.Result.Private = (Private{}); c.SealsValues && (r.Data.Value != nil || r.Error != "") {
		out.Answer = seal.Showable(keys, answer{r.Data, r.Error}, seal.Label{Field: "answer"})
		out.Result.Data.Value, out.Result.Error = nil, r.Brief()
	}
	return out
}

// Open returns the whole result.
func (out Output) Open(keys *seal.Keys) (r Result, err error) {
	if r = out.Result; len(out.Answer) > 0 {
		a, err := out.Answer.Open(keys)
		if err != nil {
			return r, err
		}
		r.Data, r.Error = a.Data, a.Error
	}
	r.Private, err = out.Sealed.Open(keys)
	return r, err
}
