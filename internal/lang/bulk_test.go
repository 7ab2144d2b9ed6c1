package lang

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestLookupFindsTheSameInUnbuiltJSON(t *testing.T) {
	const text = ` { "a" : [ 1 , -2.50e1,true, null, "],\"}" , {"a": [], "b": {"0": 7}}, [[ ], {}, 3] ],
		"b": 1, "\u0062": {"a": false ,"1": [0]}, "0": "" } `
	whole, err := ParseJSON([]byte(text))
	require.NoError(t, err)
	steps := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a a a b b 0 1 2 3 4 5 6 7 -1 -2 -8 x")), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		limit, path := rapid.IntRange(0, 70).Draw(t, "limit"), strings.Join(steps.Draw(t, "path"), ".")
		within, err := ParseJSONWithin([]byte(text), limit)
		require.NoError(t, err)
		want, wanted := Lookup(whole, path)
		got, found := Lookup(within, path)
		require.Equal(t, wanted, found)
		if _, unbuilt := got.(bulk); unbuilt {
			require.Greater(t, len(AppendJSON(nil, got)), limit)
			got, err = ParseJSON(AppendJSON(nil, got))
			require.NoError(t, err)
		}
		require.True(t, Equal(want, got), "%s is not %s", Text(got), Text(want))
	})
}

func TestWhiteSpaceDoesNotCountTowardTheLimit(t *testing.T) {
	v, err := ParseJSONWithin([]byte("["+strings.Repeat(" ", 100)+"1]"), 3)
	require.NoError(t, err)
	require.Equal(t, []Value{int64(1)}, v)
	_, err = ParseJSONWithin([]byte("[[[[[]]]]"), 3)
	require.Error(t, err)
}

func TestTextIsNeverLeftUnbuilt(t *testing.T) {
	v, err := ParseJSONWithin([]byte(`""`), 0)
	require.NoError(t, err)
	require.Equal(t, "", v)
}
