package console

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/visibility"
)

// routeCalls adds the routes of the Calls and Overview pages.
func (c *console) routeCalls() {
	c.route("GET /calls", c.listCalls)
	c.route("GET /calls/{id}", c.readCall)
	c.route("GET /calls/{id}/history", c.readHistory)
	c.route("POST /calls/{id}/{remedy}", (&remedies{Store: c.Store}).apply)
	c.route("GET /report", func(r *http.Request) (any, error) {
		f, err := filterOf(r)
		if err != nil {
			return nil, err
		}
		return c.Report(r.Context(), f)
	})
}

const mostListed = 1000

// filterOf reads all of a request's filters but its search.
func filterOf(r *http.Request) (calls.Filter, error) {
	f := calls.Filter{Failed: r.FormValue("view") == "failed", Playbook: r.FormValue("playbook"), Since: r.FormValue("since")}
	if _, err := calls.ParseSince(f.Since, time.Now()); f.Since != "" && err != nil {
		return f, refuse(http.StatusBadRequest, "%q is not an age such as 24h or 7d.", f.Since)
	}
	if r.FormValue("view") == "open" {
		f = narrowed(f, "ExecutionStatus = 'Running' AND "+wire.AttrOutcome+" IS NULL")
	}
	for _, by := range [][2]string{{"version", wire.AttrPlaybookVersion}, {"outcome", wire.AttrOutcome}, {"left", wire.AttrCheckpoint}} {
		if value := r.FormValue(by[0]); value != "" {
			f = narrowed(f, by[1]+" = "+visibility.Quote(value))
		}
	}
	if r.FormValue("left") != "" {
		f = narrowed(f, wire.AttrOutcome+" IN ("+visibility.Quote(string(wire.OutcomeHangup))+", "+visibility.Quote(string(wire.OutcomeIdle))+")")
	}
	return f, nil
}

func narrowed(f calls.Filter, term string) calls.Filter {
	if f.Query != "" {
		term = f.Query + " AND " + term
	}
	f.Query = term
	return f
}

var phoneNumber = regexp.MustCompile(`^\+?[\d ().-]{6,}$`)

type listing struct {
	Calls []client.Info `json:"calls"`
	More  bool          `json:"more"`
}

// listCalls takes a search for the start of an id, and also for a caller's number if it could be one.
func (c *console) listCalls(r *http.Request) (any, error) {
	f, err := filterOf(r)
	if err != nil {
		return nil, err
	}
	limit, _ := strconv.Atoi(r.FormValue("limit")) // or else the least
	limit = min(max(limit, 1), mostListed)
	search, byID := strings.TrimSpace(r.FormValue("search")), f
	if search != "" {
		byID = narrowed(f, "WorkflowId STARTS_WITH "+visibility.Quote(search))
	}
	var found listing
	if found.Calls, found.More, err = c.Find(r.Context(), byID, limit); err != nil || !phoneNumber.MatchString(search) {
		return found, err
	}
	f.Caller = search
	from, more, err := c.Find(r.Context(), f, limit)
	for _, call := range from {
		if !slices.ContainsFunc(found.Calls, func(other client.Info) bool { return other.ID == call.ID }) {
			found.Calls = append(found.Calls, call)
		}
	}
	found.More = found.More || more
	return found, err
}

type call struct {
	Info   client.Info  `json:"info"`
	State  wire.State   `json:"state"`
	Events []wire.Event `json:"events"`
	// Next is nil unless the call has failures.
	Next *calls.Next `json:"next"`
}

func (c *console) readCall(r *http.Request) (any, error) {
	ctx, id := r.Context(), r.PathValue("id")
	info, state, err := c.Look(ctx, id)
	if err != nil {
		return nil, err
	}
	read := call{Info: info, State: state, Events: []wire.Event{}}
	if len(state.Failures) > 0 {
		read.Next = new(calls.NextStep(state))
	}
	for event, err := range c.Client.Session(id).AllEvents(ctx, 0) {
		if err != nil && !errors.Is(err, client.ErrCannotStart) {
			return nil, err
		}
		read.Events = append(read.Events, event)
	}
	return read, nil
}

// history is what only a call's history knows: its version of the playbook, and how long its tools took.
type history struct {
	Graph graph          `json:"graph"`
	Tools []wire.ToolUse `json:"tools"`
}

func (c *console) readHistory(r *http.Request) (any, error) {
	recording, err := c.Recording(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	read := history{Graph: graphOf(recording.Playbook), Tools: []wire.ToolUse{}}
	for _, step := range recording.Steps {
		read.Tools = append(read.Tools, step.Turn.Turn.Tools...)
	}
	return read, nil
}
