package wire_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

func TestValuesSurviveAsWritten(t *testing.T) {
	const text = `{"kind":"slots","slots":{"a":40.0,"b":{"z":9007199254740993,"a":1}}}`
	in, err := wire.ParseInput([]byte(text))
	require.NoError(t, err)
	again, err := json.Marshal(in)
	require.NoError(t, err)
	require.Equal(t, text, string(again))
}

func TestVerdictShapes(t *testing.T) {
	for verdict, malformed := range map[string]bool{
		`{}`: false, `{"slots": null, "advance": null, "why": 1}`: false, "\"```json\\n{\\\"note\\\": \\\"x\\\"}\\n```\"": false,
		`{"slots": ["a"]}`: true, `{"advance": 3}`: true, `[]`: true, `"yes"`: true,
	} {
		in, err := wire.ParseInput([]byte(`{"kind": "utterance", "verdict": ` + verdict + `}`))
		require.NoError(t, err, verdict)
		require.Equal(t, malformed, in.Verdict.Err() != nil, verdict)
	}
}

func TestAVerdictIsFoundAmongWords(t *testing.T) {
	const bye, draft = `{"advance": "j.bye", "note": "Say } or </think>."}`, `{"advance": "j.pay"}`
	for _, answer := range []string{
		bye,
		"Here is the verdict:\n```json\n{\"advance\": \"j.bye\"}\n```\nThey are leaving.",
		"<think>Perhaps " + draft + "? No.</think>\n" + bye,
		"Perhaps " + draft + "? No.</think> So: " + bye,
		"Of {j.bye, j.pay} it is {\"advance\": \"j.bye\"} :-}",
	} {
		v, err := wire.ParseVerdict(answer)
		require.NoError(t, err, answer)
		require.Equal(t, "j.bye", v.Advance, answer)
	}
	for _, answer := range []string{
		"", "} Not sure. {", "<think>Perhaps " + draft, "<think>" + draft + "</think> No.",
		"Either " + draft + " or {}", `So: {"slots": ` + draft + `, "note": "cut o`,
	} {
		_, err := wire.ParseVerdict(answer)
		require.ErrorContains(t, err, "malformed verdict", answer)
	}
}

func TestToolsUsed(t *testing.T) {
	require.Equal(t, "tools used: none", wire.Turn{}.ToolsUsed())
	require.Equal(t, "tools used:\n  * book [local] succeeded (35ms)\n  * find [mcp: stock] failed: refused (210ms)", wire.Turn{Tools: []wire.ToolUse{
		{Name: "book", Provider: wire.ProviderLocal, OK: true, MS: 35},
		{Name: "find", Provider: wire.ProviderMCP, Server: "stock", Error: "refused", MS: 210},
	}}.ToolsUsed())
}

// An input that is accepted may be carried to the next run, so it must come
// back from its own JSON the same.
func FuzzParseInput(f *testing.F) {
	f.Add(`{"id": "1", "kind": "utterance", "text": "Hi", "verdict": {"slots": {"a": [1]}, "call": {"tool": "t"}}}`)
	f.Add(`{"kind": "webhook", "name": "n", "payload": {"a": null}, "verdict": "x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		in, err := wire.ParseInput([]byte(text))
		if err != nil {
			return
		}
		once, err := json.Marshal(in)
		require.NoError(t, err)
		var back wire.Input
		require.NoError(t, json.Unmarshal(once, &back))
		twice, err := json.Marshal(back)
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
	})
}
