package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// parcels is a rig on testdata/parcels.yaml, whose Director words replies when it is asked to.
type parcels struct {
	*rig
	mu       sync.Mutex
	requests []string
	// slow is a path that is answered only when the request is given up, or the rig is released.
	slow atomic.Value
}

var parcelNumber, depot = regexp.MustCompile(`(?i)\b[a-z]\d+\b`), regexp.MustCompile(`/depots/\w+`)

func lastWords(req fakemodel.Request) string {
	return req.LastUser()[strings.LastIndex(req.LastUser(), "\n")+1:]
}

func judgeParcels(req fakemodel.Request) fakemodel.Reply {
	fields, words := "", "The Director answers."
	switch said := lastWords(req); {
	case strings.Contains(said, "Ann"):
		fields, words = `"slots": {"name": "Ann"}, "advance": "p.ask",`, "Thanks, Ann. Which parcel?"
	case strings.Contains(said, "skip"):
		fields, words = `"advance": "p.ask",`, "Which parcel?"
	case strings.Contains(said, "back") && !strings.Contains(said, "not"):
		fields, words = `"interrupt": "back",`, "It has been sent back."
	case parcelNumber.MatchString(said):
		numbers := parcelNumber.FindAllString(said, -1)
		fields, words = fmt.Sprintf(`"slots": {"parcel": %q}, "advance": "p.find",`, numbers[len(numbers)-1]), "It has been delivered."
	}
	if !strings.Contains(string(req.Schema), `"reply"`) {
		return fakemodel.Reply{Text: "{" + strings.TrimSuffix(fields, ",") + "}"}
	}
	return fakemodel.Reply{Text: fmt.Sprintf(`{%s "reply": %q}`, fields, words)}
}

func newParcels(t *testing.T, s setup) *parcels {
	book, err := os.ReadFile("testdata/parcels.yaml")
	require.NoError(t, err)
	p := &parcels{}
	if s.book = string(book); s.director == nil {
		s.director = judgeParcels
	}
	s.script = func(req fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: strings.TrimSpace("The Talker answers. " + depot.FindString(req.System))}
	}
	s.backend = func(w http.ResponseWriter, req *http.Request) {
		p.mu.Lock()
		p.requests = append(p.requests, req.Method+" "+req.URL.Path)
		if p.mu.Unlock(); p.slow.Load() == req.URL.Path {
			select {
			case <-req.Context().Done():
			case <-p.released:
			}
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path": %q}`, req.URL.Path)
	}
	p.rig = newRig(t, s)
	return p
}

func (p *parcels) sent() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// asked counts the requests to the Director and to the Talker.
func (p *parcels) asked() (counts [2]int) {
	for _, req := range p.fake.Requests() {
		if req.Schema != nil {
			counts[0]++
		} else {
			counts[1]++
		}
	}
	return counts
}

// lookUpUpdates counts those that the session has accepted.
func (p *parcels) lookUpUpdates() (n int) {
	for history := testserver.Client(p.t).GetWorkflowHistory(p.t.Context(), p.id, "", false, 0); history.HasNext(); {
		event, err := history.Next()
		if err != nil {
			return 0
		}
		if event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput().GetName() == wire.UpdateLookUp {
			n++
		}
	}
	return n
}

func (p *parcels) liveAtAsk() *loop {
	l := p.live()
	require.Equal(p.t, "Who is calling?", l.hears())
	require.Equal(p.t, "Thanks, Ann. Which parcel?", l.says("Ann").hears())
	return l
}

func (l *loop) murmurs(text string) *loop {
	l.write(wire.LiveIn{Type: wire.LiveTranscript, Text: text, Stable: true})
	return l
}

func TestOneRequestJudgesATurnAndWordsItsReply(t *testing.T) {
	p := newParcels(t, setup{})
	c := p.call()
	c = c.played(c.must()).says("When do you open?")
	require.Equal(t, "The Director answers.", c.must())
	c = c.played("The Director answers.").says("It's Ann")
	require.Equal(t, "Thanks, Ann. Which parcel?", c.must())
	require.Equal(t, "p.ask", p.untilIdle().Checkpoint)
	require.Equal(t, [2]int{2, 0}, p.asked())
	require.Contains(t, p.fake.Requests()[1].System, "Ask (their name) for the parcel's number.")
}

func TestAReplyThatTheTurnContradictsIsNotSaid(t *testing.T) {
	p := newParcels(t, setup{})
	c := p.call()
	c = c.played(c.must()).says("skip that")
	require.Equal(t, "The Talker answers.", c.must(), "the rule lacked its slot")
	c = c.played("The Talker answers.").turn("Ann").says("It is A1")
	require.Equal(t, "The Talker answers. /depots/A1", c.must(), "the look-ups came after it")

	require.Equal(t, "The Talker answers. /depots/A1", c.played("The Talker answers. /depots/A1").says("where?").must())
	for _, req := range p.fake.Requests() {
		if req.Schema != nil {
			require.NotContains(t, req.System, "/depots/", "the Director was shown a backend's data")
		}
	}
}

func TestWordsAreSaidWhileTheDirectorIsStillWriting(t *testing.T) {
	heard := make(chan struct{})
	p := newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		reply := judgeParcels(req)
		if strings.Contains(lastWords(req), "Ann") {
			reply.Text, reply.Midway = strings.TrimSuffix(reply.Text, `"}`), func() { <-heard }
		}
		return reply
	}})
	defer close(heard)
	c := p.call()
	c = c.played(c.must()).says("hello")
	c.played(c.must()).says("Ann").send().hears(t, "Thanks, Ann. Which parcel?")
	require.Equal(t, "p.ask", p.untilIdle().Checkpoint)
}

func TestADirectorThatRepliesBeforeItDecidesIsWaitedFor(t *testing.T) {
	p := newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(lastWords(req), "Ann") {
			return fakemodel.Reply{Text: `{"reply": "Which parcel?", "advance": "p.ask", "slots": {"name": "Ann"}}`}
		}
		return fakemodel.Reply{Text: `{"reply": "I will leave it where it is.", "interrupt": "back"}`}
	}})
	c := p.call()
	c = c.played(c.must()).says("Ann")
	require.Equal(t, "Which parcel?", c.must())
	require.Equal(t, "It is on its way back.", c.played("Which parcel?").says("send it back").must())
	require.Equal(t, []string{"POST /returns"}, p.sent())
}

func TestADirectorThatBreaksItsOrderHasTheCallerRepeat(t *testing.T) {
	p := newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(lastWords(req), "Ann") {
			return fakemodel.Reply{Text: `{"reply": "Hello.", "slots": {"name": "Ann"}}`}
		}
		return judgeParcels(req)
	}})
	c := p.call()
	c = c.played(c.must()).says("hello")
	c = c.played(c.must()).says("Ann")
	heard := c.must()
	require.Equal(t, "Hello. "+talker.DefaultApology, heard)
	c.played(heard).says("I said Ann").must()
	require.Contains(t, p.untilIdle().Slots, "name")
}

func TestTheWorkerJudgesWordsWhoseVerdictNeverComes(t *testing.T) {
	var lost atomic.Int32
	p := newParcels(t, setup{intercept: func(ctx context.Context, request any, send func(context.Context) error) error {
		if signal, ok := request.(*workflowservice.SignalWorkflowExecutionRequest); ok && signal.GetSignalName() == wire.SignalVerdict {
			lost.Add(1)
			return errors.New("the gateway is gone")
		}
		return send(ctx)
	}})
	c := p.call()
	c.played(c.must()).says("Ann").must()
	require.Equal(t, "p.ask", p.untilIdle().Checkpoint)
	require.NotZero(t, lost.Load())
	require.Equal(t, 2, p.asked()[0])
}

func TestTheWorkerJudgesWordsWhoseVerdictBreaksOff(t *testing.T) {
	p := newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(string(req.Schema), `"reply"`) {
			return fakemodel.Reply{Text: `{"slots": {"name": "A`, Break: true}
		}
		return judgeParcels(req)
	}})
	c := p.call()
	require.Equal(t, "The Talker answers.", c.played(c.must()).says("Ann").must())
	require.Equal(t, "p.ask", p.untilIdle().Checkpoint)
}

func TestTheReplyIsWordedWhileTheWorkerJudges(t *testing.T) {
	worded := make(chan struct{})
	p := newParcels(t, setup{workerJudges: true, director: func(req fakemodel.Request) fakemodel.Reply {
		<-worded
		return judgeParcels(req)
	}})
	c := p.call()
	req := c.played(c.must()).says("When do you open?").send()
	p.until("the Talker is asked", func() bool { return p.asked()[1] == 1 })
	close(worded)
	require.Equal(t, "The Talker answers.", c.finish(req))
	require.Equal(t, [2]int{1, 1}, p.asked())
}

func TestInterimWordsStartTheirLookUpsAndTheReply(t *testing.T) {
	p := newParcels(t, setup{})
	l := p.liveAtAsk().murmurs("where is A1")
	p.until("the reply is worded", func() bool { return p.asked()[1] == 1 })
	require.Equal(t, []string{"GET /parcels/A1", "GET /depots/A1"}, p.sent())
	require.Equal(t, "p.ask", p.untilIdle().Checkpoint)
	require.Equal(t, []string{"Ann"}, p.utterances())

	require.Equal(t, "The Talker answers. /depots/A1", l.says("Where is A1.").hears())
	require.Len(t, p.sent(), 2)
	require.Equal(t, 2, p.asked()[0])
	require.Equal(t, "p.tell", p.untilIdle().Checkpoint)
}

func TestWordsAreJudgedInMidSpeechOnceTheyHoldTheValues(t *testing.T) {
	p := newParcels(t, setup{})
	l := p.liveAtAsk()
	for len(l.unacked) > 0 {
		l.next(wire.LiveAck)
	}
	l.write(wire.LiveIn{Type: wire.LiveSpeaking, Speaking: true})
	said := strings.Fields("I would like to know where A1 has got to by now")
	for i := range said {
		l.write(wire.LiveIn{Type: wire.LiveTranscript, Text: strings.Join(said[:i+1], " ")})
	}
	p.until("the look-ups are made", func() bool { return len(p.sent()) == 2 })
	require.Equal(t, [2]int{2, 0}, p.asked())

	require.Equal(t, "The Talker answers. /depots/A1", l.says(strings.Join(said, " ")+", please").hears())
	require.Equal(t, []string{"GET /parcels/A1", "GET /depots/A1"}, p.sent())
	require.Equal(t, 3, p.asked()[0])
}

func TestALookUpLeavesAsSoonAsItsSlotsAreWritten(t *testing.T) {
	var p *parcels
	p = newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(lastWords(req), "A1") {
			return fakemodel.Reply{Text: `{"slots": {"parcel": "A1"}`, Midway: func() { <-p.released }}
		}
		return judgeParcels(req)
	}})
	c := p.call()
	c.played(c.must()).turn("Ann").says("It is A1").send()
	p.until("both are sent", func() bool { return len(p.sent()) == 2 })
	state, err := p.session.State(t.Context())
	require.NoError(t, err)
	require.Equal(t, "p.ask", state.Checkpoint)
	require.Empty(t, state.Results)
}

func TestATurnJoinsAnEarlyLookUpThatIsStillOut(t *testing.T) {
	p := newParcels(t, setup{})
	p.slow.Store("/parcels/A1")
	l := p.liveAtAsk().murmurs("it is A1")
	p.until("it is out", func() bool { return len(p.sent()) == 1 })
	l.says("it is A1 I think").next(wire.LiveFlush)
	p.release()
	require.Equal(t, "The Talker answers. /depots/A1", l.hears())
	require.Equal(t, []string{"GET /parcels/A1", "GET /depots/A1"}, p.sent())
}

func TestTheReplyIsWordedFromALookUpThatEndsAfterTheFinalWords(t *testing.T) {
	worded := make(chan struct{})
	p := newParcels(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(lastWords(req), "think") {
			<-worded
		}
		return judgeParcels(req)
	}})
	p.slow.Store("/depots/A1")
	l := p.liveAtAsk().murmurs("it is A1")
	p.until("the last look-up is out", func() bool { return len(p.sent()) == 2 })
	l.murmurs("it is A1 I think")
	p.until("both have asked for their look-ups", func() bool { return p.lookUpUpdates() == 2 })
	l.says("it is A1 I think").next(wire.LiveFlush)
	p.release()
	func() {
		defer close(worded)
		p.until("the reply is worded", func() bool { return p.asked()[1] == 1 })
	}()
	require.Equal(t, "The Talker answers. /depots/A1", l.hears())
	require.Equal(t, [2]int{3, 1}, p.asked())
}

func TestAnEarlyLookUpThatHangsHoldsUpNothing(t *testing.T) {
	p := newParcels(t, setup{})
	p.slow.Store("/parcels/A1")
	l := p.liveAtAsk().murmurs("it is A1")
	p.until("it is out", func() bool { return len(p.sent()) == 1 })
	require.Equal(t, "It is on its way back.", l.says("just send it back").hears())
	l.closes()
	_, err := p.session.Result(l.ctx)
	require.NoError(t, err)
	require.Equal(t, "p.back", p.untilIdle().Checkpoint, "the closed session replays")
}

func TestAResetKeepsEarlyVerdictsAndAnswers(t *testing.T) {
	p := newParcels(t, setup{})
	l := p.liveAtAsk().murmurs("it is A1")
	p.until("the reply is worded", func() bool { return p.asked()[1] == 1 })
	l.says("it is A1").hears()
	p.until("the reply is reported", func() bool {
		view, err := p.session.Speech(l.ctx)
		return err == nil && !view.Owes()
	})
	_, err := p.session.Reset(l.ctx, client.ResetOptions{FromStart: true})
	require.NoError(t, err)
	require.Equal(t, "p.tell", p.untilIdle().Checkpoint)
	require.Len(t, p.sent(), 2)
	require.Equal(t, 2, p.asked()[0])
}

func TestRevisedInterimWordsLeaveNothingBehind(t *testing.T) {
	for name, final := range map[string]string{"another value": "it is a1, sorry, B2", "another spelling": "It is B2"} {
		t.Run(name, func(t *testing.T) {
			p := newParcels(t, setup{})
			l := p.liveAtAsk().murmurs(map[string]string{"another value": "it is a1", "another spelling": "it is b2"}[name])
			p.until("the reply is worded", func() bool { return p.asked()[1] == 1 })
			require.Equal(t, "The Talker answers. /depots/B2", l.says(final).hears())
			require.Equal(t, []string{"GET /parcels/B2", "GET /depots/B2"}, p.sent()[2:])
		})
	}
}

func TestAWriteWaitsForTheFinalWords(t *testing.T) {
	p := newParcels(t, setup{})
	l := p.liveAtAsk().murmurs("send it back")
	p.until("the words are judged", func() bool { return p.asked()[0] == 2 })
	require.Equal(t, "The Director answers.", l.says("send it back, or rather not").hears())
	require.Empty(t, p.sent())

	l.murmurs("send it back")
	p.until("the words are judged", func() bool { return p.asked()[0] == 4 })
	require.Empty(t, p.sent())
	require.Equal(t, "It is on its way back.", l.says("Send it back.").hears())
	require.Equal(t, []string{"POST /returns"}, p.sent())
	require.Equal(t, [2]int{4, 0}, p.asked())
}

func TestDigitsThatGoOnAreOneValue(t *testing.T) {
	r := newRig(t, setup{talker: talker.Options{Settle: time.Second}, book: `
journeys:
  j:
    checkpoints:
      - id: ask
        say_verbatim: Which order?
        slots: {order: {gate: soft, pattern: '[0-9]{4,6}'}}
        advance_when: [{when: the caller has given their order number, to: j.done, requires: [order]}]
      - {id: done, terminal: true, say_verbatim: "That is {{ slots.order }}."}
`})
	c := r.call()
	c = c.played(c.must())
	c.says("1234").send()
	r.untilHeard("1234")
	require.Equal(t, "That is 123456.", c.says("123456").must())
}

func TestUnfinishedSecretsAreNotActedOn(t *testing.T) {
	p := newParcels(t, setup{edits: []string{"parcel: {required: true,", "parcel: {secret: true, required: true,"}})
	l := p.liveAtAsk().murmurs("it is A1")
	l.says("it is A12345").hears()
	require.Equal(t, []string{"GET /parcels/A12345", "GET /depots/A12345"}, p.sent())
	require.Equal(t, 2, p.asked()[0])
}
