package agent_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
)

func TestOnlySentencesThatAnotherFollowsAreSettled(t *testing.T) {
	for text, want := range map[string]string{
		"Let me check. ": "", "It is 10.50 in all": "", "Done. It is 10.": "Done. ", "\"No!\"  One.\n\nTwo": "\"No!\"  One.\n\n", "好。请": "好。", "- a\n- b": "- a\n",
	} {
		require.Equal(t, want, plugin.Settled(text), text)
	}
}

func TestWhichAnswersAreStreamed(t *testing.T) {
	for name, test := range map[string]struct {
		hooks string
		slots wire.Values
		want  []string
	}{
		"the root's":            {want: []string{"desk", "desk"}},
		"a hook that warns":     {hooks: "hooks: {on_run_end: [{ref: log, failure_policy: warn}]}", want: []string{"desk", "desk"}},
		"a hook that may fail":  {hooks: "hooks: {on_run_end: [{ref: vet}]}"},
		"a secret in sentences": {slots: wire.Values{"password": "Open up. Please"}},
	} {
		r := newRig(t, shop+test.hooks, test.slots)
		r.ask("floor")
		require.Equal(t, test.want, r.streamed, name)
	}
}

func TestReleasedWordsAreNeverTakenBack(t *testing.T) {
	whole, handOver := model.Response{Text: "One. Two."}, calls(`floor {"message": "Done."}`)
	handOver.Text = "One. Let me look."
	for name, test := range map[string]struct {
		answers []model.Response
		say     []string
	}{
		"the answer goes on": {[]model.Response{whole}, []string{"One. Two."}},
		"a call follows":     {[]model.Response{handOver}, []string{"One. Let me look.", "Done."}},
		"a retry differs":    {[]model.Response{calls(`floor {"message": "No."}`), {Text: "Two."}}, []string{"One.", "Two."}},
	} {
		r := newRig(t, shop, nil)
		r.release, r.revised = "One. ", func(time.Duration) bool { return len(r.streamed) > 0 }
		r.will("desk", test.answers...)
		turn := r.say("Hello.")
		require.Equal(t, test.say, turn.Say, name)
		require.False(t, turn.Revised, name)
	}

	r := newRig(t, shop, nil)
	r.release, r.fail["desk"] = "One. ", true
	turn := r.say("Hello.")
	require.Equal(t, []string{"One.", "Sorry, something went wrong and I could not finish that."}, turn.Say)
	require.Len(t, r.streamed, 1)
	require.Equal(t, model.Message{Role: model.RoleAssistant, Content: "One."}, r.last("desk").Messages[1])
}
