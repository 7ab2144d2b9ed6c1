// Package utility is a sample of the APIs that utility.yaml calls: a power company's
// accounts, visits, network and CRM, and its payment provider.
package utility

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	apiKey       = "sample-api-key"
	birthDate    = "1980-05-01"
	postcode     = "60614"
	firstBill    = 8420
	visitLength  = 2 * time.Hour
	maxBodyBytes = 64 << 10
)

// Backend keeps everything in memory. Any number that is not withheld is a customer's.
type Backend struct {
	routes *http.ServeMux
	// outageTime is how long the network takes to answer, and settleTime how long a bank takes to confirm.
	outageTime, settleTime time.Duration

	mu        sync.Mutex
	byPhone   map[string]string
	customers map[string]*customer
	tokens    map[string]time.Time
	records   records
}

type customer struct {
	// due is in cents.
	due   int
	visit time.Time
	// throttled means that the bank has been too busy once already.
	throttled bool
}

// records is what GET /records shows.
type records struct {
	Payments []*payment `json:"payments"`
	// Calls and Statuses are the CRM's, by the id of a call and of a payment.
	Calls    map[string]call   `json:"calls"`
	Statuses map[string]string `json:"statuses"`
}

type call struct {
	ID      string `json:"call"`
	Caller  string `json:"caller"`
	Outcome string `json:"outcome"`
	Summary string `json:"summary"`
}

type object map[string]any

// handler answers with a status and a JSON body. It runs with the lock held.
type handler func(http.Header, *http.Request) (int, any)

func refuse(status int, why string) (int, any) {
	return status, object{"error": object{"message": why}}
}

// NewBackend returns a Backend with no customers yet.
func NewBackend(outageTime, settleTime time.Duration) *Backend {
	b := &Backend{
		routes: http.NewServeMux(), outageTime: outageTime, settleTime: settleTime,
		byPhone: map[string]string{}, customers: map[string]*customer{}, tokens: map[string]time.Time{},
		records: records{Payments: []*payment{}, Calls: map[string]call{}, Statuses: map[string]string{}},
	}
	b.routes.Handle("GET /records", b.serve(func(http.Header, *http.Request) (int, any) { return http.StatusOK, b.records }))
	b.routes.Handle("POST /oauth/token", b.serve(b.issueToken))
	b.routes.Handle("POST /v1/payment_intents", b.serve(b.signedIn(b.charge)))
	b.routes.Handle("GET /v1/payment_intents/{id}", b.serve(b.signedIn(b.readPayment)))
	b.routes.Handle("POST /network", withKey(b.network))
	b.routes.Handle("GET /customers", withKey(b.serve(b.findCustomer)))
	b.routes.Handle("POST /customers/{id}/identity", withKey(b.serve(b.forCustomer(checkIdentity))))
	b.routes.Handle("GET /customers/{id}/bill", withKey(b.serve(b.forCustomer(readBill))))
	b.routes.Handle("PUT /customers/{id}/visit", withKey(b.serve(b.forCustomer(b.bookVisit))))
	b.routes.Handle("GET /visits", withKey(b.serve(b.findTimes)))
	b.routes.Handle("POST /crm/calls", withKey(b.serve(b.recordCall)))
	b.routes.Handle("PUT /crm/payments/{id}", withKey(b.serve(b.recordPayment)))
	return b
}

// ServeHTTP implements http.Handler.
func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	http.MaxBytesHandler(b.routes, maxBodyBytes).ServeHTTP(w, r)
}

func (b *Backend) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		status, body := handle(w.Header(), r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
	}
}

func withKey(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if key, _, _ := r.BasicAuth(); key != apiKey {
			http.Error(w, "unknown API key", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func decoded(r *http.Request, into any) bool { return json.NewDecoder(r.Body).Decode(into) == nil }

func (b *Backend) findCustomer(_ http.Header, r *http.Request) (int, any) {
	phone := r.FormValue("phone")
	if phone == "" {
		return refuse(http.StatusNotFound, "no customer has that number")
	}
	if b.byPhone[phone] == "" {
		b.byPhone[phone] = fmt.Sprint("cus_", len(b.customers)+1)
		b.customers[b.byPhone[phone]] = &customer{due: firstBill}
	}
	return http.StatusOK, object{"id": b.byPhone[phone]}
}

func (b *Backend) forCustomer(handle func(*customer, *http.Request) (int, any)) handler {
	return func(_ http.Header, r *http.Request) (int, any) {
		if c := b.customers[r.PathValue("id")]; c != nil {
			return handle(c, r)
		}
		return refuse(http.StatusNotFound, "no such customer")
	}
}

func checkIdentity(_ *customer, r *http.Request) (int, any) {
	var given map[string]string
	if !decoded(r, &given) || given["birth_date"] != birthDate || given["postcode"] != postcode {
		return refuse(http.StatusForbidden, "the details do not match")
	}
	return http.StatusOK, object{"verified": true}
}

// readBill gives a new id to what is left after a payment.
func readBill(c *customer, r *http.Request) (int, any) {
	return http.StatusOK, object{
		"id": fmt.Sprint("bill_", r.PathValue("id"), "_", c.due), "due": c.due,
		"due_on": time.Now().AddDate(0, 0, 14).Format(time.DateOnly), "last4": "4242",
	}
}

// free reports whether a visit can begin then for c, which may be nil.
func (b *Backend) free(start time.Time, c *customer) bool {
	for _, other := range b.customers {
		if other != c && other.visit.Equal(start) {
			return false
		}
	}
	return start.After(time.Now()) && start.Truncate(visitLength).Equal(start)
}

func (b *Backend) findTimes(_ http.Header, r *http.Request) (int, any) {
	from, fromErr := time.Parse(time.RFC3339, r.FormValue("from"))
	to, err := time.Parse(time.RFC3339, r.FormValue("to"))
	if fromErr != nil || err != nil || to.Sub(from) > 24*time.Hour {
		return refuse(http.StatusBadRequest, "from and to must be times within a day of each other")
	}
	times := []time.Time{}
	for start := from.UTC().Truncate(visitLength); start.Before(to); start = start.Add(visitLength) {
		if !start.Before(from) && b.free(start, nil) {
			times = append(times, start)
		}
	}
	return http.StatusOK, object{"times": times}
}

func (b *Backend) bookVisit(c *customer, r *http.Request) (int, any) {
	var visit struct{ Start time.Time }
	if !decoded(r, &visit) || !b.free(visit.Start, c) {
		return refuse(http.StatusConflict, "that time is not free")
	}
	c.visit = visit.Start.UTC()
	return http.StatusOK, object{"start": c.visit}
}

// network is an old service: it is slow, and speaks XML.
func (b *Backend) network(w http.ResponseWriter, r *http.Request) {
	var query struct{ Customer string }
	if xml.NewDecoder(r.Body).Decode(&query) != nil || query.Customer == "" {
		http.Error(w, "the query names no customer", http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(b.outageTime):
	case <-r.Context().Done():
	}
	w.Header().Set("Content-Type", "text/xml")
	fmt.Fprintf(w, "<Report><RestoreBy>%s</RestoreBy></Report>", time.Now().UTC().Add(3*time.Hour).Truncate(time.Hour).Format(time.RFC3339))
}

func (b *Backend) recordCall(_ http.Header, r *http.Request) (int, any) {
	var c call
	if !decoded(r, &c) || c.ID == "" {
		return refuse(http.StatusBadRequest, "the call has no id")
	}
	b.records.Calls[c.ID] = c
	return http.StatusCreated, object{}
}

func (b *Backend) recordPayment(_ http.Header, r *http.Request) (int, any) {
	var p payment
	if !decoded(r, &p) {
		return refuse(http.StatusBadRequest, "the body is not JSON")
	}
	b.records.Statuses[r.PathValue("id")] = p.Status
	return http.StatusOK, object{}
}
