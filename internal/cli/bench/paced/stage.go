package paced

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/offstage/offstage/internal/pause"
)

// requestTime is how long the backend takes over each request.
const requestTime = 150 * time.Millisecond

// Stage serves the model and the backend of any number of calls, on loopback.
type Stage struct {
	*httptest.Server
	prefix string

	mu    sync.Mutex
	calls []*Call
}

// NewStage starts one, whose calls' ids begin with prefix. Its model is at URL + "/v1".
// prepare is given each call that a voice loop in another process opens:
//
//	GET  /speeds              Speeds
//	POST /calls               a Setup, with "playbook": a script's text, or none for Restaurant
//	POST /calls/{id}/events   the Events that only the voice loop saw
//	GET  /report              the Report, timed from the caller's last sound; with ?timelines, those too
func NewStage(prefix string, prepare func(*Call) error) *Stage {
	s := &Stage{prefix: prefix}
	mux := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
	route("POST /v1/chat/completions", s.model)
	route("/backend/{id}/{path...}", s.backend)
	route("GET /speeds", func(w http.ResponseWriter, _ *http.Request) error { return json.NewEncoder(w).Encode(Speeds) })
	route("POST /calls", func(w http.ResponseWriter, r *http.Request) error { return s.open(w, r, prepare) })
	route("POST /calls/{id}/events", s.events)
	route("GET /report", s.report)
	s.Server = httptest.NewServer(mux)
	return s
}

// Open adds a call.
func (s *Stage) Open(script *Script, setup Setup) *Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprint(s.prefix, "-", len(s.calls)+1)
	c := &Call{Setup: setup, ID: id, Script: script, Backend: s.URL + "/backend/" + id}
	s.calls = append(s.calls, c)
	return c
}

// Calls returns those opened so far.
func (s *Stage) Calls() []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Stage) call(id string) (*Call, error) {
	for _, c := range s.Calls() {
		if c.ID == id {
			return c, nil
		}
	}
	return nil, fmt.Errorf("there is no call %q", id)
}

func (s *Stage) model(w http.ResponseWriter, r *http.Request) error {
	began := time.Now()
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return err
	}
	c, err := s.call(req.Model)
	if err == nil {
		c.complete(w, r, &req, began)
	}
	return err
}

// backend answers by method and path, whatever the query, as a look-up may be made on words that then change.
func (s *Stage) backend(w http.ResponseWriter, r *http.Request) error {
	c, err := s.call(r.PathValue("id"))
	if err != nil {
		return err
	}
	path := "/" + r.PathValue("path")
	query, _ := url.QueryUnescape(r.URL.RawQuery) // a broken one is not the request that is expected
	c.Note(Sent, strings.TrimSuffix(r.Method+" "+path+"?"+query, "?"))
	pause.For(r.Context(), requestTime)
	for _, t := range c.Script.Turns {
		if t.Step == nil {
			continue
		}
		for _, known := range t.Step.Requests {
			if route, _, _ := strings.Cut(known.Path, "?"); known.Method == r.Method && route == path {
				w.Header().Set("Content-Type", "application/json")
				return json.NewEncoder(w).Encode(known.Answer)
			}
		}
	}
	return fmt.Errorf("the script has no %s %s", r.Method, path)
}

func (s *Stage) open(w http.ResponseWriter, r *http.Request, prepare func(*Call) error) error {
	asked := struct {
		Setup
		Playbook string
	}{Playbook: Restaurant}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return err
	}
	if asked.Speed.PerSecond < 1 {
		return fmt.Errorf("a model cannot write %d tokens a second", asked.Speed.PerSecond)
	}
	script, err := ParseScript(asked.Playbook)
	if err != nil {
		return err
	}
	c := s.Open(script, asked.Setup)
	if err := prepare(c); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(struct {
		*Call
		Instructions string `json:"instructions"`
	}{c, script.Instructions()})
}

func (s *Stage) events(_ http.ResponseWriter, r *http.Request) error {
	c, err := s.call(r.PathValue("id"))
	if err != nil {
		return err
	}
	var events []Event
	if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
		return err
	}
	c.add(events...)
	_, err = c.turns(Quiet)
	return err
}

func (s *Stage) report(w http.ResponseWriter, r *http.Request) error {
	report, err := NewReport(s.Calls(), Quiet)
	if err != nil {
		return err
	}
	if fmt.Fprint(w, report.Tables()); r.URL.Query().Has("timelines") {
		fmt.Fprint(w, report.Timelines())
	}
	return nil
}
