package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/offstage/offstage/worker"
)

// startingFine is what every member owes, in cents.
const startingFine = 450

// fines stands in for the library's billing system.
type fines struct {
	mu       sync.Mutex
	paid     map[string]int
	receipts int
}

type amount struct {
	Cents int `json:"cents" jsonschema:"the amount in cents"`
}

type receipt struct {
	Receipt   string `json:"receipt"`
	CentsLeft int    `json:"cents_left"`
}

// The member comes from the run, and never from the model's arguments.
func (f *fines) owed(_ context.Context, call worker.Call, _ struct{}) (amount, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return amount{startingFine - f.paid[call.Run.User]}, nil
}

func (f *fines) pay(_ context.Context, call worker.Call, a amount) (receipt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	owed := startingFine - f.paid[call.Run.User]
	if a.Cents <= 0 || a.Cents > owed {
		return receipt{}, fmt.Errorf("the member owes %d cents, so %d cannot be paid", owed, a.Cents)
	}
	if f.paid == nil {
		f.paid = map[string]int{}
	}
	f.paid[call.Run.User] += a.Cents
	f.receipts++
	return receipt{fmt.Sprintf("R-%d", f.receipts), owed - a.Cents}, nil
}
