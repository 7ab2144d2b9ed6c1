package bench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/cli/bench/paced"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

const (
	// stagger is the time between the starts of two calls, so that their turns do not all come at once.
	stagger = 370 * time.Millisecond
	// breath is the time from a reply's last word to the caller's next.
	breath = 500 * time.Millisecond
	// longestCall ends a call that has stuck.
	longestCall = 2 * time.Minute
)

// theatre is a worker and a gateway with default settings, before a paced model and backend.
type theatre struct {
	*paced.Stage
	worker  *worker.Worker
	gateway *httptest.Server
	models  sync.Map
}

// inTheatre sets one up, uses it, and closes the sessions and claims that it leaves.
func (r *run) inTheatre(ctx context.Context, use func(*theatre) error) (err error) {
	t, queue, quiet := new(theatre), r.prefix+"-wait", slog.New(slog.DiscardHandler)
	t.Stage = paced.NewStage(queue, t.load)
	defer t.Close()
	if t.worker, err = worker.New(r.connections[1], worker.Options{TaskQueue: queue, Key: r.key, OpenModel: t.model, Logger: quiet}); err != nil {
		return err
	}
	sessions, err := client.New(r.connections[0], client.Options{TaskQueue: queue, Key: r.key})
	if err != nil {
		return err
	}
	if err := t.worker.Start(); err != nil {
		return err
	}
	t.gateway = httptest.NewServer(gateway.New(gateway.Options{Client: sessions, Talker: talker.New(talker.Options{Open: t.model}), Logger: quiet}))
	err = use(t)
	t.gateway.Close()
	t.worker.Stop()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for _, c := range t.Calls() {
		p, _ := playbook.Parse(c.ID+".yaml", c.Playbook())
		if p == nil {
			continue // it was refused, and has no session
		}
		var tools []string
		for _, tool := range p.Tools {
			tools = append(tools, tool.ID)
		}
		err = errors.Join(err, r.ours.server.Discard(ctx, c.ID, "the benchmark is over", tools...))
	}
	return errors.Join(err, r.ours.server.DiscardQueue(ctx, queue))
}

func (t *theatre) load(c *paced.Call) error {
	p, diagnostics := playbook.Parse(c.ID+".yaml", c.Playbook())
	if err := diagnostics.Err(); err != nil {
		return err
	}
	return t.worker.Load(c.ID, p)
}

// model is provider.Open for the stage's address.
func (t *theatre) model(spec model.Spec) (model.Model, error) {
	open, _ := t.models.LoadOrStore(spec, sync.OnceValues(func() (model.Model, error) {
		m, err := provider.New(spec, provider.Endpoint{BaseURL: t.URL + "/v1", APIKey: token})
		return pacedModel{m}, err
	}))
	return open.(func() (model.Model, error))()
}

// pacedModel is one model to the worker and the gateway, though each call has a name of its own for it.
type pacedModel struct{ model.Model }

func (pacedModel) Choice() model.Choice { return model.Choice{{Provider: model.OpenAI, Name: "paced"}} }

// phone is a voice loop. Each method returns when the reply to it, if any, is over, and notes that reply's words.
type phone interface {
	dial(ctx context.Context) error
	// hear is given Speaking, and then each of a turn's sounds.
	hear(ctx context.Context, kind, text string) error
	hangUp()
}

const functionCalling = "Function calling"

var contestants = []struct {
	name, against string
	phone         func(*theatre, *paced.Call) phone
}{
	{functionCalling, "", func(t *theatre, c *paced.Call) phone { return &functionPhone{theatre: t, call: c} }},
	{"offstage, chat endpoint", functionCalling, func(t *theatre, c *paced.Call) phone { return &chatPhone{theatre: t, call: c} }},
	{"offstage, live connection", functionCalling, func(t *theatre, c *paced.Call) phone { return &livePhone{gateway: t.gateway.URL, call: c} }},
}

func (r *run) callersWait(ctx context.Context) (rows []Row, _ error) {
	script, err := paced.ParseScript(r.Script)
	if err != nil {
		return nil, err
	}
	err = r.inTheatre(ctx, func(t *theatre) error {
		if err := t.playAll(ctx, script, r.Calls); err != nil {
			return err
		}
		report, err := paced.NewReport(t.Calls(), paced.Final)
		if err != nil {
			return err
		}
		for _, w := range report.Waits() {
			rows = append(rows, Row{Work: w.Contestant + ": " + w.Turn, Unit: "ms p50", Offstage: w.MS, Reference: w.ReferenceMS, Against: w.Against})
		}
		r.Waits(report)
		return nil
	})
	return rows, err
}

// playAll plays the script so many times for each speed, kind of reply and contestant, side by side.
func (t *theatre) playAll(ctx context.Context, script *paced.Script, times int) error {
	group, ctx := errgroup.WithContext(ctx)
	for range times {
		for _, speed := range paced.Speeds {
			for _, fixed := range []bool{false, true} {
				for _, who := range contestants {
					c := t.Open(script, paced.Setup{Contestant: who.name, Against: who.against, Speed: speed, Fixed: fixed})
					group.Go(func() error {
						if err := t.play(ctx, c, who.phone(t, c)); err != nil {
							return fmt.Errorf("%s: %w", who.name, err)
						}
						return nil
					})
					if !pause.For(ctx, stagger) {
						return errors.Join(group.Wait(), ctx.Err())
					}
				}
			}
		}
	}
	return group.Wait()
}

func (t *theatre) play(ctx context.Context, c *paced.Call, p phone) error {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	if err := t.load(c); err != nil {
		return err
	}
	defer p.hangUp()
	if err := p.dial(ctx); err != nil {
		return err
	}
	for _, turn := range c.Script.Turns {
		began := time.Now().Add(breath)
		for _, sound := range append([]paced.Sound{{Kind: paced.Speaking}}, turn.Speech...) {
			if !pause.For(ctx, time.Until(began.Add(time.Duration(sound.At*float64(time.Second))))) {
				return ctx.Err()
			}
			c.Note(sound.Kind, sound.Text)
			if err := p.hear(ctx, sound.Kind, sound.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// Serve holds a theatre open until ctx ends, for voice loops in other processes. See paced.NewStage.
func Serve(ctx context.Context, o Options, ready func(stageURL, gatewayURL string)) error {
	r := newRun(o)
	defer r.close()
	if err := r.connect(); err != nil {
		return err
	}
	return r.inTheatre(ctx, func(t *theatre) error {
		ready(t.URL, t.gateway.URL)
		<-ctx.Done()
		return nil
	})
}
