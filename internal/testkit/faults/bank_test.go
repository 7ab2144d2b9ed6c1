package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// bank is a backend that is slow, loses answers after it has acted, and honours no
// Idempotency-Key. Its ledger has every request that reaches it.
type bank struct {
	mu     sync.Mutex
	random *rand.Rand
	ledger map[string][]entry // by path
}

type entry struct {
	at          time.Time
	key, worker string
	// refused means a 401. spoiled means a dropped connection or a 502.
	refused, spoiled bool
}

func (b *bank) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	e := entry{
		at: time.Now(), key: req.Header.Get("Idempotency-Key"), worker: req.Header.Get("X-Worker"),
		refused: strings.HasPrefix(req.URL.Path, "/charge/") && req.Header.Get("Authorization") != "Bearer fresh",
	}
	b.mu.Lock()
	delay, luck := time.Duration(b.random.ExpFloat64()*float64(60*time.Millisecond)), b.random.IntN(40)
	drop, badGateway := luck < 2, luck == 2
	e.spoiled = drop || badGateway
	b.ledger[req.URL.Path] = append(b.ledger[req.URL.Path], e)
	b.mu.Unlock()

	time.Sleep(delay)
	switch {
	case drop:
		panic(http.ErrAbortHandler)
	case badGateway:
		w.WriteHeader(http.StatusBadGateway)
	case e.refused:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		fmt.Fprint(w, `{"token": "fresh"}`)
	}
}

func (b *bank) requests(tool, order string) []entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ledger["/"+tool+"/"+order])
}

func tally[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
