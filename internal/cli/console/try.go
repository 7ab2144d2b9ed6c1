package console

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// routeTry adds the routes of the Try page. The session holds all there is to know of a call.
func (c *console) routeTry() {
	c.route("GET /files", func(*http.Request) (any, error) { return c.Files.list(), nil })
	c.route("POST /try", c.start)
	c.route("GET /try/{id}", c.look)
	c.route("GET /try/{id}/playbook", c.describe)
	c.handle("POST /try/{id}/turn", c.play)
	c.route("POST /try/{id}/scenario", c.save)
}

func (c *console) start(r *http.Request) (any, error) {
	start, err := decode[wire.Start](r)
	if err != nil {
		return nil, err
	}
	if c.Keys == nil {
		return nil, refuse(http.StatusConflict, "To try a call, start the console with the workers' %s, so that what you say is sealed.", seal.EnvVar)
	}
	started := struct {
		ID   string    `json:"id"`
		Turn wire.Turn `json:"turn"`
	}{ID: "try-" + strings.ToLower(rand.Text()[:10])}
	started.Turn, err = c.Client.StartWith(r.Context(), started.ID, start)
	return started, err
}

// progress is where a call is, with its events since the page last looked.
type progress struct {
	Status client.Status `json:"status"`
	State  wire.State    `json:"state"`
	Events []wire.Event  `json:"events"`
	Action *wire.Action  `json:"action"`
	// Owed is empty unless the session has something to say, and differs for each such thing.
	Owed string `json:"owed"`
}

func (c *console) look(r *http.Request) (any, error) {
	ctx, session := r.Context(), c.Client.Session(r.PathValue("id"))
	after, _ := strconv.Atoi(r.FormValue("after")) // or else from the start
	// The status comes first, so that a closed session's events are all of them.
	info, err := session.Describe(ctx)
	if err != nil {
		return nil, err
	}
	p := progress{Status: info.Status, Events: []wire.Event{}}
	if p.State, err = session.State(ctx); err != nil {
		return nil, err
	}
	speech, err := session.Speech(ctx)
	if err != nil {
		return nil, err
	}
	switch p.Action = speech.Action; {
	case speech.Approval != nil:
		p.Owed = speech.Approval.ID
	case speech.Owes() && speech.Phase == wire.PhaseIdle && info.Status == client.Running:
		p.Owed = fmt.Sprint(speech.Owed, speech.News, speech.Unsaid)
	}
	for event, err := range session.AllEvents(ctx, after) {
		if err != nil {
			return nil, err
		}
		p.Events = append(p.Events, event)
	}
	return p, nil
}

// describe gives the version that the call runs, which a saved file does not change.
func (c *console) describe(r *http.Request) (any, error) {
	ctx, id := r.Context(), r.PathValue("id")
	if _, err := c.Client.Session(id).Describe(ctx); err != nil {
		return nil, err
	}
	call, err := c.Recording(ctx, id)
	if err != nil {
		return nil, err
	}
	return controlsOf(call.Playbook), nil
}
