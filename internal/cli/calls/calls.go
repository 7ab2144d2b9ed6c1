// Package calls is what the commands and the console know of a namespace's calls:
// how to find them, sum them up, play them again, and finish those that failed.
package calls

import (
	"context"
	"fmt"

	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/stored"
)

// Store is the calls of one namespace.
type Store struct {
	Temporal  temporal.Client
	Namespace string
	Client    *client.Client
	// Keys are the workers', or nil if they are not known.
	Keys *seal.Keys
}

// Stored is all that Temporal holds of the calls.
func (s Store) Stored() stored.Namespace {
	return stored.Namespace{Client: s.Temporal, Name: s.Namespace}
}

// Recording reads a call from its history. It needs the key, and no worker.
func (s Store) Recording(ctx context.Context, id string) (*replay.Recording, error) {
	if s.Keys == nil {
		return nil, fmt.Errorf("reading a call's history needs the key that sealed it: set %s", seal.EnvVar)
	}
	runs, err := replay.Fetch(ctx, s.Temporal, id)
	if err != nil {
		return nil, err
	}
	return replay.Record(s.Keys, runs...)
}

// Export writes a call as a scenario that passes, with stand-ins for its secrets.
func (s Store) Export(ctx context.Context, id string, o scenario.ExportOptions) (scenario.Exported, error) {
	call, err := s.Recording(ctx, id)
	if err != nil {
		return scenario.Exported{}, err
	}
	return scenario.Export(ctx, call, o)
}
