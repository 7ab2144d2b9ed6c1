package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// The baseline is the workflow that a team would write by hand: a signal for
// each turn, an ordinary activity for each call, and a query polled every 10 ms,
// all with the SDK's defaults. It pools its connections, and spends nothing on
// templates, sealing or claims.

const (
	baselineWorkflow = "BenchBaseline"
	baselineActivity = "BenchRequest"
	pollEvery        = 10 * time.Millisecond
)

type baselineTurn struct {
	ID       string
	Requests []baselineRequest
}

type baselineRequest struct{ Method, URL string }

func baselineSession(ctx workflow.Context) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: 30 * time.Second})
	settled := map[string]bool{"start": true}
	if err := workflow.SetQueryHandler(ctx, "turn", func(id string) (bool, error) { return settled[id], nil }); err != nil {
		return err
	}
	for turns := workflow.GetSignalChannel(ctx, "input"); ; {
		var turn baselineTurn
		if turns.Receive(ctx, &turn); turn.ID == "end" {
			settled[turn.ID] = true
			return nil
		}
		for _, req := range turn.Requests {
			var data json.RawMessage
			if err := workflow.ExecuteActivity(ctx, baselineActivity, req).Get(ctx, &data); err != nil {
				return err
			}
		}
		settled[turn.ID] = true
	}
}

// baseline drives the hand-written workflow.
type baseline struct {
	client  temporal.Client
	queue   string
	backend string
}

var pooled = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func startBaseline(c temporal.Client, queue string) (stop func(), err error) {
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflowWithOptions(baselineSession, workflow.RegisterOptions{Name: baselineWorkflow})
	w.RegisterActivityWithOptions(baselineCall, activity.RegisterOptions{Name: baselineActivity})
	return w.Stop, w.Start()
}

func baselineCall(ctx context.Context, r baselineRequest) (json.RawMessage, error) {
	var body io.Reader
	if r.Method == http.MethodPost {
		body = strings.NewReader(`{"name":"Ines"}`)
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := pooled.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func (b *baseline) start(ctx context.Context, id string) error {
	if _, err := b.client.ExecuteWorkflow(ctx, temporal.StartWorkflowOptions{ID: id, TaskQueue: b.queue}, baselineWorkflow); err != nil {
		return err
	}
	return b.poll(ctx, id, "start")
}

func (b *baseline) turn(ctx context.Context, id, input string, w work) error {
	turn := baselineTurn{ID: input}
	for _, t := range w.tools {
		turn.Requests = append(turn.Requests, baselineRequest{t.method, b.backend + t.path})
	}
	if err := b.client.SignalWorkflow(ctx, id, "", "input", turn); err != nil {
		return err
	}
	return b.poll(ctx, id, input)
}

func (b *baseline) end(ctx context.Context, id string) error { return b.turn(ctx, id, "end", noTool) }

// poll asks at once, and then every pollEvery.
func (b *baseline) poll(ctx context.Context, id, input string) error {
	for tick := time.Tick(pollEvery); ; <-tick {
		var settled bool
		answer, err := b.client.QueryWorkflow(ctx, id, "", "turn", input)
		if _, early := errors.AsType[*serviceerror.WorkflowNotReady](err); early {
			continue
		}
		if err == nil {
			err = answer.Get(&settled)
		}
		if err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
		if settled {
			return nil
		}
	}
}
