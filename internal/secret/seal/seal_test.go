package seal_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/secret/seal"
)

func keys(t *testing.T, list string) *seal.Keys {
	t.Helper()
	k, err := seal.ParseKeys(list)
	require.NoError(t, err)
	return k
}

func TestRotation(t *testing.T) {
	old, fresh := seal.NewKey(), seal.NewKey()
	both := keys(t, fresh+" , "+old+",")

	got, err := seal.Seal(keys(t, old), "before").Open(both)
	require.NoError(t, err)
	require.Equal(t, "before", got)

	after := seal.Seal(both, "after")
	_, err = after.Open(keys(t, fresh))
	require.NoError(t, err, "the first key seals")
	_, err = after.Open(keys(t, old))
	require.ErrorIs(t, err, seal.ErrWrongKey)
	require.NotContains(t, err.Error(), old)
}

func TestLargeValuesAreCompressed(t *testing.T) {
	k, text := keys(t, seal.NewKey()), strings.Repeat("plain words ", 10_000)
	box := seal.Seal(k, text)
	require.Less(t, len(box), 1000)
	require.NotContains(t, string(box), "plain")
	got, err := box.Open(k)
	require.NoError(t, err)
	require.Equal(t, text, got)
}

func TestAnyChangeIsNoticed(t *testing.T) {
	k := keys(t, seal.NewKey())
	box := seal.Seal(k, "value")
	for i := range box {
		changed := seal.Box[string](bytes.Clone(box))
		changed[i] ^= 3
		_, err := changed.Open(k)
		require.Error(t, err, "byte %d", i)
		if i > 0 {
			_, err = box[:i].Open(k)
			require.ErrorIs(t, err, seal.ErrDamaged, "cut at %d", i)
		}
	}
}

func TestBadKeyLists(t *testing.T) {
	_, err := seal.ParseKeys(" , ")
	require.ErrorIs(t, err, seal.ErrNoKey)
	_, err = seal.ParseKeys(seal.NewKey() + ",hunter2")
	require.ErrorContains(t, err, "key 2 of OFFSTAGE_KEY")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestAnyoneMaySealWhatAClientSendsAndNothingElse(t *testing.T) {
	old := seal.NewKey()
	public, err := seal.ParsePublic(keys(t, old).Public())
	require.NoError(t, err)
	both, long := keys(t, seal.NewKey()+","+old), strings.Repeat("words ", 1000)
	for _, box := range []seal.Box[string]{seal.Seal(public, long), seal.Showable(public, long, seal.Label{})} {
		require.True(t, seal.Is(box))
		require.NotContains(t, string(box), "words")
		got, err := box.OpenFromClient(both)
		require.NoError(t, err)
		require.Equal(t, long, got)

		_, err = box.Open(both)
		require.ErrorIs(t, err, seal.ErrPublic)
		_, err = box.OpenExactly(both)
		require.ErrorIs(t, err, seal.ErrPublic)
		_, err = box.OpenFromClient(keys(t, seal.NewKey()))
		require.ErrorIs(t, err, seal.ErrWrongKey)
		box[2] &^= 4
		_, err = box.Open(both)
		require.ErrorIs(t, err, seal.ErrDamaged, "it cannot pass for a key holder's")
	}
	for _, bad := range [][]byte{nil, []byte("short"), make([]byte, 36)} {
		_, err := seal.ParsePublic(bad)
		require.Error(t, err)
	}
}
