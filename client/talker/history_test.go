package talker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

// TestPlace plays traces against a stand-in for a session's view. A step is a
// history, with our side in angle brackets, and the position and text that it
// should be given, or "repeat". It may end with what the session then does.
func TestPlace(t *testing.T) {
	for name, steps := range map[string][]string{
		"retries, late ones too": {
			"<hi>|a -> 1 a => A", "<hi>|a -> repeat", "<hi>|a|<A>|b -> 2 b => hi", "<hi>|a|<A>|b -> repeat",
			"<hi>|a|<A>|b|<hi>|c -> 3 c => A", "<hi>|a|<A>|b -> repeat", "<hi>|a -> repeat",
		},
		"a second yes":                     {"yes -> 1 yes => A", "yes|<A>|yes -> 2 yes => A", "yes|<A>|yes|<A>|yes -> 3 yes"},
		"our side transcribed differently": {"<book it>|yes -> 1 yes => Done", "<Book it now?>|yes -> repeat"},
		"asked again with no new words":    {"a -> 1 a => A", "a|<A> -> repeat"},
		"a platform that drops our side":   {"a -> 1 a => A", "a|b -> 2 b => B", "a|b|b -> 3 b"},
		"revisions":                        {"<Q>|yes -> 1 yes", "<Q>|yes no -> 1 yes no", "<Q>|yes -> repeat", "<Q>|yet no -> 1 yet no"},
		"an overtaken transcript":          {"<Q>|yes, no wait -> 1 yes, no wait", "<Q>|Yes. -> repeat"},
		"fragments":                        {"<Q>|yes -> 1 yes", "<Q>|yes|no -> 1 yes no", "<Q>|yes|no|wait -> 1 yes no wait", "<Q>|yes|no -> repeat"},
		"a request that never arrived":     {"a -> 1 a => A", "a|<A>|b|c -> 2 b c"},
		"a window of one turn":             {"<Q>|yes -> 1 yes => R", "<R>|yes -> 2 yes => Q", "<R>|yes -> repeat", "<Q>|yes -> 3 yes"},
		"a window of two turns": {
			"a|<Q>|a -> 1 a => R", "a|<R>|a -> 2 a => Q", "a|<Q>|a -> 3 a => R", "a|<Q>|a -> repeat",
		},
		"a reconnection":                  {"yes -> 1 yes => A", "rejoin", "yes -> 2 yes => B", "yes -> repeat"},
		"a reconnection with no greeting": {"<hi>|yes -> 1 yes => A", "<hi>|yes|<A>|b -> 2 b => B", "yes -> 3 yes"},
	} {
		t.Run(name, func(t *testing.T) {
			var v view
			for _, step := range steps {
				if step == "rejoin" {
					v.Recent = append(v.Recent, wire.Received{ID: rejoinID(v.lastMark().turn), Kind: wire.KindNote})
					continue
				}
				messages, rest, _ := strings.Cut(step, " -> ")
				want, reply, _ := strings.Cut(rest, " => ")
				in, rel := readHistory(parseMessages(messages)).place(v)
				if rel == repeat {
					require.Equal(t, want, "repeat", step)
					require.True(t, v.has(in.ID), step)
					continue
				}
				require.Equal(t, want, fmt.Sprint(in.Position, " ", in.Text), step)
				require.False(t, v.has(in.ID), step)
				v.Messages = append(v.Messages, wire.Message{Role: wire.RoleUser, Content: in.Text})
				v.Recent = append(v.Recent, wire.Received{ID: in.ID, Kind: in.Kind, Position: in.Position, Waiting: reply == ""})
				if reply != "" {
					v.Recent = append(v.Recent, wire.Received{ID: reportID(in.ID), Kind: wire.KindSpoke, Text: reply})
				}
			}
		})
	}
}

func parseMessages(text string) (messages []wire.Message) {
	for part := range strings.SplitSeq(text, "|") {
		role := wire.RoleUser
		if strings.HasPrefix(part, "<") {
			role = wire.RoleAssistant
		}
		messages = append(messages, wire.Message{Role: role, Content: strings.Trim(part, "<>")})
	}
	return messages
}

func TestDecide(t *testing.T) {
	for want, answers := range map[wire.Decision][]string{
		wire.AllowOnce:       {"Yes.", "y", "OK, go ahead", "yes please", "allow_once", "Yes, that's fine, thanks"},
		wire.AllowForSession: {"allow for this session", "allow_for_session"},
		wire.Deny:            {"No", "No, thank you.", "don't", "deny", "no, please don’t do it"},
		"": {
			"", "what?", "ok?", "no?", "yes if it is free", "yes but the other card", "please", "yes, no wait", "that is not okay", "no, go ahead",
			"wait what does it cost", "I don't know", "what is n", "no problem, go ahead", "why not", "yes, don't wait", "for this session",
		},
	} {
		for _, answer := range answers {
			require.Equal(t, want, decide(answer, "", "refund"), answer)
		}
	}
}

func TestTheLongestIDCanBeReportedOn(t *testing.T) {
	id := "x" + strings.Repeat("話", (wire.MaxIDBytes-1)/3)
	data, err := json.Marshal(wire.Input{ID: reportID(id), Kind: wire.KindSpoke})
	require.NoError(t, err)
	in, err := wire.ParseInput(data)
	require.NoError(t, err)
	require.Equal(t, reportID(id), in.ID)
}
