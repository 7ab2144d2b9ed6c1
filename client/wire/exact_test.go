package wire_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

func TestLargeIDsAreNotRounded(t *testing.T) {
	const value = `{"ids": [9007199254740993, 7], "far": 1e300}`
	want := map[string]any{"ids": []any{json.Number("9007199254740993"), 7.0}, "far": 1e300}

	var state wire.State
	require.NoError(t, json.Unmarshal([]byte(`{"slots": {"a": {"value": `+value+`}}, "results": {"a": {"status": null, "data": `+value+`}}}`), &state))
	require.Equal(t, want, state.Slots["a"].Value)
	require.Equal(t, want, state.Results["a"].Data)

	var result wire.Result
	require.NoError(t, json.Unmarshal([]byte(`{"turns": 2, "slots": `+value+`}`), &result))
	require.Equal(t, wire.Result{Turns: 2, Slots: want}, result)
}
