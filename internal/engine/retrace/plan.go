package retrace

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

var errCutOff = errors.New("the session was reset while the call was out")

// Undone is the obstacle of a call that has been taken back. A run_once one can be resent.
type Undone struct {
	Tool *playbook.Tool
	By   string
}

func (u Undone) Error() string { return u.Tool.ID + " has been undone by " + u.By }

// Plan says which calls get the answer that they had, and which are sent.
type Plan struct {
	book   *playbook.Playbook
	orders wire.Orders
	// left holds the recorded calls that have not been asked for, in order.
	left []*planned
	// sentIn lists the inputs in which a call has been sent.
	sentIn []string
	// running is Record.Running.
	running []string
	// Obstacle is the first reason that a call was kept from being sent.
	Obstacle error
	// Stale names the session.end handler's writes that told their backends of the call as it was before the reset.
	Stale []string
}

type planned struct {
	Call
	// again means that it failed and is still owed, or is to be resent.
	again bool
	// wentThrough means that an operator has found so.
	wentThrough bool
}

// NewPlan plans by a record. An operator's data must be in orders.Data, not sealed.
func NewPlan(book *playbook.Playbook, r Record, orders wire.Orders) *Plan {
	p := &Plan{book: book, orders: orders, running: slices.Clone(r.Running)}
	for _, recorded := range r.Calls {
		c := &planned{Call: *recorded}
		if c.Answer == nil {
			c.Answer, c.again = new(tool.Unknown(errCutOff)), !c.Unrepeatable
		}
		p.left = append(p.left, c)
	}
	if orders.Dismiss {
		return p
	}
	for _, f := range r.Failures {
		p.settle(f)
	}
	for _, f := range r.Failures {
		p.tryAgain(f.Tool, f.Input, false)
	}
	for _, id := range orders.Resend {
		p.tryAgain(id, p.lastInput(id), true)
	}
	return p
}

// settle gives an unknown outcome what has since been learned of it.
func (p *Plan) settle(f wire.Failure) {
	unsent := f.Tool == p.orders.DidNot || f.Late != nil && f.Late.Unsent
	for _, c := range p.left {
		switch {
		case !f.Unknown || c.Tool != f.Tool || c.Input != f.Input || !c.Answer.Unknown:
		case f.Tool == p.orders.WentThrough:
			c.wentThrough = true
		case unsent:
			c.Answer = &tool.Result{Unsent: true, Error: "found not to have gone through"}
		}
	}
}

// lastInput is the last input in which a tool was called.
func (p *Plan) lastInput(id string) string {
	for _, c := range slices.Backward(p.left) {
		if c.Tool == id {
			return c.Input
		}
	}
	return ""
}

// tryAgain marks a tool's failed calls in an input, and all that failed after them there.
// With resend it marks the tool's successes too.
func (p *Plan) tryAgain(id, input string, resend bool) {
	of := func(c *planned) bool { return c.Tool == id && c.Input == input && (resend || !c.Answer.OK) }
	if !slices.ContainsFunc(p.left, of) {
		input = p.lastInput(id) // a run_once tool that is reached again fails with no call
	}
	first := slices.IndexFunc(p.left, of)
	if first < 0 {
		return
	}
	if p.refreshes(id) && first > 0 {
		first-- // the call that was refused
	}
	for _, c := range p.left[first:] {
		switch {
		case c.Input != input, c.Answer.Dropped, c.Unrepeatable && c.Answer.Unknown && !p.refreshes(c.Tool):
		case !c.Answer.OK, p.refreshes(c.Tool), of(c):
			c.again = true
		}
	}
}

func (p *Plan) refreshes(id string) bool {
	return p.book.Middleware != nil && p.book.Middleware.RefreshWith == id
}

// undoes returns the tool that id takes back, or nil.
func (p *Plan) undoes(id string) *playbook.Tool {
	if i := slices.IndexFunc(p.book.Tools, func(t *playbook.Tool) bool { return t.Compensate == id }); i >= 0 {
		return p.book.Tools[i]
	}
	return nil
}

// tidies reports whether a call takes something back, which it is never too late for.
func (p *Plan) tidies(input, id string, deletes bool) bool {
	return input == "" || deletes || p.undoes(id) != nil
}

// forgiven reports whether c is the undo of a call that is to be resent.
func (p *Plan) forgiven(c *planned) bool {
	undone := p.undoes(c.Tool)
	return undone != nil && slices.Contains(p.orders.Resend, undone.ID)
}

// Answer returns the answer to give a call, and when it came, or nil if the call is to
// be sent. late says why it is too late to send a call, if it is.
func (p *Plan) Answer(input string, call tool.Call, late error) (*tool.Result, time.Time) {
	id := call.Tool.ID
	var c *planned
	if i := slices.IndexFunc(p.left, func(c *planned) bool {
		return c.Input == input && c.Tool == id && c.Fingerprint == call.Fingerprint
	}); i >= 0 {
		c = p.left[i]
		p.left = slices.Delete(p.left, i, i+1)
	}
	switch {
	case c != nil && c.wentThrough:
		data, _ := lang.ParseJSON(p.orders.Data) // with none, there is no data
		r := call.Finish(tool.Result{OK: true, Data: lang.JSON{Value: data}, Sent: c.Answer.Sent}, secret.NewSet(call.Secrets...))
		c.Answer = &r
		return c.recorded(), c.At
	case c != nil && (!c.again || p.refreshes(id) && !slices.Contains(p.sentIn, input)):
		return c.recorded(), c.At
	case p.refreshes(id), id == tool.ListID, p.tidies(input, id, call.Tool.Method == "DELETE"):
		return nil, time.Time{}
	}

	// A background pipeline that the reset cut off goes on as it would have, whatever the caller has done since.
	alone := slices.Contains(p.running, input)
	obstacle := p.obstacle(input, call, c == nil, alone)
	if _, mendable := errors.AsType[Undone](obstacle); late != nil && !alone && (obstacle == nil || mendable) {
		obstacle = late
	}
	switch {
	case obstacle == nil, c == nil && call.ReadOnly():
		if slices.Contains(p.orders.Resend, id) {
			p.left = slices.DeleteFunc(p.left, p.forgiven)
		}
		p.sentIn = append(p.sentIn, input)
		return nil, time.Time{}
	case p.Obstacle == nil:
		p.Obstacle = obstacle
	}
	if c != nil {
		return c.recorded(), c.At
	}
	return new(tool.Unsent(obstacle)), time.Time{}
}

// AnswerLast is Answer for the session.end handler. That runs once, so what it has sent is not
// sent again, even if the reset has changed what it would say, unless that only replaces what it said.
func (p *Plan) AnswerLast(input string, call tool.Call) (*tool.Result, time.Time) {
	p.running = append(p.running, input)
	if i := slices.IndexFunc(p.left, func(c *planned) bool { return c.Input == input && c.Tool == call.Tool.ID }); i >= 0 {
		c := p.left[i]
		if c.Fingerprint != call.Fingerprint && c.acted() && !c.again && !p.orders.Dismiss {
			if c.again = call.Safe() && (call.Tool.Method == "PUT" || call.Tool.Method == "PATCH"); !c.again {
				p.Stale = append(p.Stale, c.Tool)
			}
		}
		answer := *c.Answer
		answer.Fingerprint = call.Fingerprint
		c.Answer, c.Fingerprint = &answer, call.Fingerprint
	}
	return p.Answer(input, call, nil)
}

func (c *planned) recorded() *tool.Result {
	r := *c.Answer
	if !r.Recorded {
		r.Recorded, r.SentAt, r.Fingerprint, r.MS = true, c.At, c.Fingerprint, 0
	}
	return &r
}

// obstacle finds, among the calls that the abandoned run went on to make, one that rules this call out.
func (p *Plan) obstacle(input string, call tool.Call, unmatched, alone bool) error {
	for _, c := range p.left {
		switch undone := p.undoes(c.Tool); {
		case !c.acted(), (alone || c.Last) && c.Input != input, p.refreshes(c.Tool), p.forgiven(c):
		case undone != nil:
			return Undone{undone, c.Tool}
		case p.tidies(c.Input, c.Tool, c.Delete):
			return fmt.Errorf("%s has been called since", c.Tool)
		case c.Tool == call.Tool.ID && c.Input == input:
			if unmatched && !c.again && !c.Claimed { // a claim says so itself
				return fmt.Errorf("%s was already sent with a different request", c.Tool)
			}
		case c.Claimed && c.Input != input:
			return fmt.Errorf("the caller went on, and %s was called later", c.Tool)
		}
	}
	return nil
}

// Missed names an undo that the abandoned run made for an input and this one has not, if there is one.
func (p *Plan) Missed() string {
	for _, c := range p.left {
		if c.Input != "" && c.acted() && p.undoes(c.Tool) != nil {
			return c.Tool
		}
	}
	return ""
}

// Left returns the recorded calls that a later reset must still know of. Until
// the inputs are done, that is all that have not been asked for.
func (p *Plan) Left(done bool) (calls []*Call) {
	for _, c := range p.left {
		if !done || !c.again && !c.wentThrough {
			calls = append(calls, &c.Call)
		}
	}
	return calls
}
