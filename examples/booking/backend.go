package booking

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	clientSecret   = "sample-client-secret"
	tokenLife      = 15 * time.Minute
	depositPerSeat = 10
	maxBodyBytes   = 4 << 10
	// unluckyParty is the size whose deposit is charged, but answered with a 504.
	unluckyParty = 7
)

// Hint tells someone who plays the caller what a Backend will do.
const Hint = "Tables are free at 6 pm and 8:30 pm. Book for a party of 7 to see a call fail: the bank takes that deposit, and its answer is lost."

// freeTimes are the sittings that always have a table. Any other is taken.
var freeTimes = []string{"18:00", "20:30"}

// Backend is a booking API in memory, with the habits of a real one. Its tokens
// expire, most times are taken, a token's first search for times fails, and it
// ignores Idempotency-Key: every charge that arrives goes on the ledger.
type Backend struct {
	routes *http.ServeMux
	// chargeTime is how long the bank takes to answer.
	chargeTime time.Duration

	mu     sync.Mutex
	tokens map[string]*token
	// holds has the deposit of each table that is held.
	holds    map[string]int
	lastHold int
	ledger   []Charge
}

type token struct {
	expires  time.Time
	searched bool
}

// Charge is a line of the ledger.
type Charge struct {
	ID       string `json:"id"`
	Hold     string `json:"hold"`
	Amount   int    `json:"amount"`
	Refunded bool   `json:"refunded"`
}

type object map[string]any

// reply is a status and a body.
type reply struct {
	status int
	body   any
	after  time.Duration
}

func refuse(status int, why string) reply { return reply{status: status, body: object{"error": why}} }

// request holds the fields of any request's body.
type request struct {
	ClientSecret string `json:"client_secret"`
	Party        int    `json:"party"`
	Time         string `json:"time"`
	Hold         string `json:"hold"`
	Amount       int    `json:"amount"`
	Charge       string `json:"charge"`

	// id is the one in the path.
	id    string
	token *token
}

// NewBackend returns a Backend whose charges take chargeTime to be answered.
func NewBackend(chargeTime time.Duration) *Backend {
	b := &Backend{routes: http.NewServeMux(), chargeTime: chargeTime, tokens: map[string]*token{}, holds: map[string]int{}}
	b.route("GET /healthz", func(request) reply { return reply{status: http.StatusOK, body: object{"ok": true}} })
	b.route("GET /ledger", func(request) reply { return reply{status: http.StatusOK, body: append([]Charge{}, b.ledger...)} })
	b.route("POST /token", b.issueToken)
	b.route("GET /times", signedIn(b.times))
	b.route("POST /holds", signedIn(b.hold))
	b.route("DELETE /holds/{id}", signedIn(b.release))
	b.route("PUT /holds/{id}/booking", signedIn(b.book))
	b.route("POST /charges", signedIn(b.charge))
	b.route("POST /charges/{id}/refund", signedIn(b.refund))
	return b
}

// ServeHTTP implements http.Handler.
func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.routes.ServeHTTP(w, r) }

// Ledger returns every charge that has been made, oldest first.
func (b *Backend) Ledger() []Charge {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ledger)
}

// route serves handle, which runs with the lock held.
func (b *Backend) route(pattern string, handle func(request) reply) {
	b.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		req := request{id: r.PathValue("id")}
		out := refuse(http.StatusBadRequest, "the body is not the JSON that this route takes")
		if r.ContentLength == 0 || json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&req) == nil {
			b.mu.Lock()
			req.token = b.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
			out = handle(req)
			b.mu.Unlock()
		}
		time.Sleep(out.after)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(out.status)
		_ = json.NewEncoder(w).Encode(out.body) // it fails only if the client has gone
	})
}

func signedIn(handle func(request) reply) func(request) reply {
	return func(req request) reply {
		if req.token == nil || time.Now().After(req.token.expires) {
			return refuse(http.StatusUnauthorized, "the token has expired")
		}
		return handle(req)
	}
}

func (b *Backend) issueToken(req request) reply {
	if req.ClientSecret != clientSecret {
		return refuse(http.StatusForbidden, "unknown client")
	}
	issued := rand.Text()
	b.tokens[issued] = &token{expires: time.Now().Add(tokenLife)}
	return reply{status: http.StatusOK, body: object{"access_token": issued, "expires_in": tokenLife.Seconds()}}
}

func (b *Backend) times(req request) reply {
	if !req.token.searched {
		req.token.searched = true
		return refuse(http.StatusServiceUnavailable, "try again")
	}
	return reply{status: http.StatusOK, body: object{"times": freeTimes}}
}

func (b *Backend) hold(req request) reply {
	switch {
	case req.Party < 1 || req.Party > 12:
		return refuse(http.StatusUnprocessableEntity, "a table seats from 1 to 12")
	case !slices.Contains(freeTimes, req.Time):
		return refuse(http.StatusConflict, "that time is taken")
	}
	b.lastHold++
	id := fmt.Sprint("H", b.lastHold)
	b.holds[id] = req.Party * depositPerSeat
	return reply{status: http.StatusCreated, body: object{"id": id, "deposit": b.holds[id]}}
}

func (b *Backend) release(req request) reply {
	delete(b.holds, req.id)
	return reply{status: http.StatusOK, body: object{"released": true}}
}

func (b *Backend) charge(req request) reply {
	if deposit, held := b.holds[req.Hold]; !held || deposit != req.Amount {
		return refuse(http.StatusUnprocessableEntity, "no table is held for that deposit")
	}
	charge := Charge{ID: fmt.Sprint("C", len(b.ledger)+1), Hold: req.Hold, Amount: req.Amount}
	b.ledger = append(b.ledger, charge)
	if req.Amount == unluckyParty*depositPerSeat {
		return refuse(http.StatusGatewayTimeout, "the bank did not answer in time")
	}
	return reply{status: http.StatusCreated, body: charge, after: b.chargeTime}
}

func (b *Backend) findCharge(id string) *Charge {
	n, err := strconv.Atoi(strings.TrimPrefix(id, "C"))
	if err != nil || n < 1 || n > len(b.ledger) {
		return nil
	}
	return &b.ledger[n-1]
}

func (b *Backend) refund(req request) reply {
	charge := b.findCharge(req.id)
	if charge == nil {
		return refuse(http.StatusNotFound, "no such charge")
	}
	charge.Refunded = true
	return reply{status: http.StatusOK, body: *charge}
}

func (b *Backend) book(req request) reply {
	if charge := b.findCharge(req.Charge); charge == nil || charge.Hold != req.id || charge.Refunded {
		return refuse(http.StatusPaymentRequired, "the deposit has not been paid")
	}
	return reply{status: http.StatusOK, body: object{"reference": "JUN-" + strings.TrimPrefix(req.id, "H")}}
}
