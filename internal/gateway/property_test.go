package gateway_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

var randomCalls = flag.Uint64("calls", 12, "how many random calls to hold through each interface")

// randomBook has five checkpoints, each of which can lead to any other and pick a tool.
func randomBook(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var book strings.Builder
	fmt.Fprintf(&book, "env: {API: \"${API}\"}\npolicies: {hold_timeout: %s, filler: %s}\njourneys:\n  j:\n    checkpoints:\n", pick("0.05", "60"), filler)
	for i := range 5 {
		next := fmt.Sprintf("j.c%d", i+1+random.IntN(5-i))
		fmt.Fprintf(&book, "    - {id: c%d, gate: %s, tools: [look], %s%s%sadvance_when: [%s{when: a, to: j.c0}, {when: b, to: j.c1}, {when: c, to: j.c2}, {when: d, to: j.c3}, {when: e, to: j.c4}, {when: f, to: j.c5}]}\n",
			i, pick("soft", "hard"), pick("", fmt.Sprintf("say_verbatim: At c%d., ", i)), pick("", "", "on_enter: [look], "), pick("", "pipeline: p, "),
			pick("", "", "{judge: expr, when: pipeline.ok, to: "+next+"}, "))
	}
	fmt.Fprintf(&book, `    - {id: c5, terminal: true%s}
tools: [{id: look, url: "{{ env.API }}/look", store_response_as: look}]
pipelines: [{id: p, steps: [{tool: look}]}]
handlers: [{id: h, on: webhook.h, pipeline: q}]
`, pick(", guidance: Say goodbye.", ", say_verbatim: At c5."))
	return strings.Replace(book.String(), "pipelines: [", fmt.Sprintf("pipelines: [{id: q, steps: [{tool: look, on: {ok: j.c%d}}]}, ", random.IntN(5)), 1)
}

var (
	currentStep = regexp.MustCompile(`## Current step\nj\.(c\d)`)
	found       = regexp.MustCompile(`found-\d+`)
	wanted      = regexp.MustCompile(`"(go (c\d)|look|fail)[^"]*"$`)
)

// randomRig has models that say what they were shown, and that take their time, as the backend does.
func randomRig(t *testing.T, random *rand.Rand) *rig {
	delay := func() time.Duration {
		return []time.Duration{0, 0, 20 * time.Millisecond, 150 * time.Millisecond}[rand.IntN(4)]
	}
	var looks, replies atomic.Int32
	return newRig(t, setup{
		book: randomBook(random), talker: talker.Options{Settle: -1, FillerAfter: 50 * time.Millisecond},
		backend: func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(delay())
			fmt.Fprintf(w, `"found-%d"`, looks.Add(1))
		},
		director: func(req fakemodel.Request) fakemodel.Reply {
			verdict := "{}"
			switch asked := wanted.FindStringSubmatch(req.LastUser()); {
			case asked == nil:
			case asked[1] == "fail":
				verdict = "nonsense"
			case asked[1] == "look":
				verdict = `{"call": {"tool": "look"}}`
			default:
				verdict = `{"advance": "j.` + asked[2] + `"}`
			}
			return fakemodel.Reply{Text: verdict, Delay: delay()}
		},
		script: func(req fakemodel.Request) fakemodel.Reply {
			place := "At " + currentStep.FindStringSubmatch(req.System)[1]
			if strings.Contains(req.System, "still in progress") {
				place = "Working"
			}
			facts, _, _ := strings.Cut(req.System, "## This reply")
			return fakemodel.Reply{Text: fmt.Sprintf("R%d %s %s to %s.", replies.Add(1), place, found.FindString(facts), req.LastUser()), Delay: delay()}
		},
	})
}

// Whatever the playbook, the gates, the delays and the interruptions, a caller who
// has stopped speaking is told where the call is, what a tool found for them, and
// that words could not be judged. The session's own idea of what it owes is no part of the check.
func TestNoSilentTurn(t *testing.T) {
	t.Parallel()
	for seed := range *randomCalls {
		for name, connect := range map[string]func(*rig, *rand.Rand) caller{"live": newLiveCaller, "chat": newChatCaller} {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 1))
				r := randomRig(t, random)
				c := connect(r, random)
				for turn, words := 0, ""; turn < 8; turn++ {
					before, heard := 0, ""
					if turn > 0 {
						before = r.untilIdle().Version
						words = fmt.Sprint([]string{"look", "look", "fail", "chat", "hook", "go c0", "go c1", "go c2", "go c3", "go c4", "go c5"}[random.IntN(11)], " ", turn)
						if strings.HasPrefix(words, "hook") {
							r.post("/"+r.id+"/webhooks/h", "{}")
						} else {
							c.speak(words, random.IntN(3) == 0)
						}
					}
					for missing := "anything"; missing != ""; missing = r.unheard(words, before, heard) {
						heard += " " + c.listen(fmt.Sprintf("after %q the caller heard %q, but not %s", words, heard, missing))
					}
					if r.untilIdle().Ended {
						return
					}
				}
			})
		}
	}
}

// unheard names something that words led to and that heard lacks, or gives "".
func (r *rig) unheard(words string, before int, heard string) string {
	state := r.untilIdle()
	page, err := r.session.Events(r.t.Context(), before)
	require.NoError(r.t, err)
	moved, result, failed, judged := before == 0, "", false, before == 0 || strings.HasPrefix(words, "hook")
	for _, e := range page.Events {
		moved = moved || e.Type == wire.EventAdvance
		judged = judged || e.Role == wire.RoleUser && strings.HasSuffix(e.Text, words)
		failed = failed || e.Component == "director"
		if e.Type == wire.EventToolResult && strings.HasPrefix(words, "look") {
			result = found.FindString(string(e.Data))
		}
	}
	place := "At " + strings.TrimPrefix(state.Checkpoint, "j.")
	switch {
	case !judged && !state.Ended:
		return "a reply from after its turn"
	case moved && !strings.Contains(heard, place):
		return place
	case !moved && !strings.Contains(heard, result):
		return result
	case !moved && failed && !strings.Contains(heard, talker.DefaultApology) && !strings.Contains(heard, place): // a result that is owed comes first
		return "an apology"
	case !moved && !failed && !strings.Contains(heard, words) && !strings.Contains(heard, place):
		return "an answer"
	}
	return ""
}

// caller is someone on the phone. They never speak unless the test does.
type caller interface {
	// speak says words. With cutIn, they come over the reply to some small talk.
	speak(words string, cutIn bool)
	// listen returns the next reply, and fails with why if none comes.
	listen(why string) string
}

type liveCaller struct {
	*loop
	random *rand.Rand
}

func newLiveCaller(r *rig, random *rand.Rand) caller { return liveCaller{r.live(), random} }

func (c liveCaller) speak(words string, cutIn bool) {
	if cutIn {
		c.says("well").next(wire.LiveWords)
		c.write(wire.LiveIn{Type: wire.LiveInterrupt})
		c.drain()
		c.plays(true, c.text[:c.random.IntN(len(c.text))])
		c.untilIdle()
	}
	if c.says(words); c.random.IntN(4) == 0 {
		c.reconnect()
	}
}

// drain reads to the end of the reply in progress.
func (c liveCaller) drain() {
	for c.reply.Type != wire.LiveDone {
		c.next(wire.LiveDone)
	}
}

func (c liveCaller) listen(why string) (heard string) {
	for c.reply.Type != wire.LiveDone {
		m, err := c.read()
		require.NoError(c.t, err, why)
		if m.Type == wire.LiveStop {
			heard = c.text // it had been sent, and may have been heard
			c.plays(true, "")
		}
	}
	heard += c.text
	c.plays(false, c.text)
	return heard
}

// chatCaller is a platform with the loop that the manual gives for late results.
type chatCaller struct {
	call
	asked bool
}

func newChatCaller(r *rig, _ *rand.Rand) caller { return &chatCaller{call: r.call(), asked: true} }

func (c *chatCaller) speak(words string, cutIn bool) {
	if cutIn {
		c.call = c.says("well")
		req := c.send()
		c.call = c.played(<-req.pieces)
		req.hangUp()
		c.untilIdle()
	}
	c.call, c.asked = c.says(words), true
}

func (c *chatCaller) listen(why string) string {
	if !c.asked {
		view, err := c.session.Speech(c.t.Context())
		require.NoError(c.t, err)
		require.True(c.t, view.Untold, why)
	}
	c.replica, c.asked = 1-c.replica, false
	heard := c.must()
	c.call = c.played(heard)
	return heard
}
