package snapshot_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

func TestWhatANewerBuildWroteIsLeftToIt(t *testing.T) {
	keys, err := seal.ParseKeys(seal.NewKey())
	require.NoError(t, err)
	stored := func(text string) []byte { return seal.Seal(keys, json.RawMessage(text)) }
	cache := snapshot.NewCache(keys)

	_, err = cache.Open(snapshot.Snapshot{Format: 1, Hash: "a", Sealed: seal.Box[*playbook.Playbook](stored(`{"tools": [{"id": "pay"}]}`))})
	require.NoError(t, err)
	for range 2 { // and it is not cached
		_, err = cache.Open(snapshot.Snapshot{Format: 1, Hash: "b", Sealed: stored(`{"tools": [{"id": "pay", "twice_over": true}]}`)})
		require.ErrorIs(t, err, seal.ErrNewer)
		require.ErrorContains(t, err, "twice_over")
	}
	_, err = tool.Input{Sealed: stored(`{"tool": {"id": "pay", "twice_over": true}}`)}.Open(keys, "call-1")
	require.ErrorIs(t, err, seal.ErrNewer)
}
