package utility

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	clientID     = "sample-client"
	clientSecret = "sample-client-secret"
	tokenLife    = 15 * time.Minute
	// cardLimit is the most, in cents, that a card takes.
	cardLimit = 10_000
)

type payment struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Amount   int    `json:"amount"`
	Status   string `json:"status"`
}

func (b *Backend) issueToken(_ http.Header, r *http.Request) (int, any) {
	if id, secret, _ := r.BasicAuth(); id != clientID || secret != clientSecret {
		return http.StatusUnauthorized, object{"error": "invalid_client"}
	}
	if r.PostFormValue("grant_type") != "client_credentials" {
		return http.StatusBadRequest, object{"error": "unsupported_grant_type"}
	}
	token := rand.Text()
	b.tokens[token] = time.Now().Add(tokenLife)
	return http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": tokenLife.Seconds()}
}

func (b *Backend) signedIn(handle handler) handler {
	return func(header http.Header, r *http.Request) (int, any) {
		if time.Now().After(b.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]) {
			return refuse(http.StatusUnauthorized, "the token has expired")
		}
		return handle(header, r)
	}
}

// charge is too busy for each customer's first try. It ignores Idempotency-Key, so every request that it takes is a payment.
func (b *Backend) charge(header http.Header, r *http.Request) (int, any) {
	c := b.customers[r.PostFormValue("customer")]
	amount, err := strconv.Atoi(r.PostFormValue("amount"))
	switch {
	case c == nil || err != nil || amount < 1:
		return refuse(http.StatusBadRequest, "the form needs a customer, and an amount in cents")
	case !c.throttled:
		c.throttled = true
		header.Set("Retry-After", "1")
		return refuse(http.StatusTooManyRequests, "too many requests")
	case amount > cardLimit:
		return refuse(http.StatusPaymentRequired, "the card was declined")
	}
	p := &payment{ID: fmt.Sprint("pi_", len(b.records.Payments)+1), Customer: r.PostFormValue("customer"), Amount: amount, Status: "processing"}
	b.records.Payments = append(b.records.Payments, p)
	notify := r.PostFormValue("notify_url")
	time.AfterFunc(b.settleTime, func() { b.settle(p, notify) })
	return http.StatusOK, p
}

// settle sends its webhook twice, as a provider may.
func (b *Backend) settle(p *payment, notify string) {
	b.mu.Lock()
	p.Status = "succeeded"
	b.customers[p.Customer].due -= p.Amount
	b.mu.Unlock()
	event := fmt.Sprintf(`{"id": "evt_%s", "type": "payment_intent.succeeded", "data": {"object": {"id": %[1]q}}}`, p.ID)
	sender := http.Client{Timeout: 10 * time.Second}
	for range 2 {
		if resp, err := sender.Post(notify, "application/json", strings.NewReader(event)); err == nil {
			_ = resp.Body.Close()
		}
	}
}

func (b *Backend) readPayment(_ http.Header, r *http.Request) (int, any) {
	for _, p := range b.records.Payments {
		if p.ID == r.PathValue("id") {
			return http.StatusOK, p
		}
	}
	return refuse(http.StatusNotFound, "no such payment")
}
