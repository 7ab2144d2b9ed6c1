package devserver

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func instant(context.Context) error { return nil }

// steps serves the kinds of work that a session's turns are made of.
func steps(ctx workflow.Context) error {
	if err := workflow.SetQueryHandler(ctx, "read", func() (bool, error) { return true, nil }); err != nil {
		return err
	}
	err := workflow.SetUpdateHandler(ctx, "three-activities", func(ctx workflow.Context) error {
		ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
		for range 3 {
			if err := workflow.ExecuteActivity(ctx, instant).Get(ctx, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = workflow.SetUpdateHandler(ctx, "100ms-timer", func(ctx workflow.Context) error {
		return workflow.Sleep(ctx, 100*time.Millisecond)
	})
	if err != nil {
		return err
	}
	for signals := workflow.GetSignalChannel(ctx, "wake"); ; {
		signals.Receive(ctx, nil)
	}
}

// BenchmarkSettings shows what dynamicconfig.yaml is worth, on a synced database.
func BenchmarkSettings(b *testing.B) {
	tuned := clusterSettings
	defer func() { clusterSettings = tuned }()
	clusterSettings = []byte("frontend.enableServerVersionCheck: [{value: false}]")
	b.Run("stock", benchmarkSteps)
	clusterSettings = tuned
	b.Run("tuned", benchmarkSteps)
}

func benchmarkSteps(b *testing.B) {
	ctx := b.Context()
	s, err := Start(ctx, Options{DataDir: b.TempDir()})
	require.NoError(b, err)
	defer func() { require.NoError(b, s.Stop()) }()
	c, err := client.Dial(client.Options{HostPort: s.Address(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	defer c.Close()
	w := worker.New(c, "steps", worker.Options{})
	w.RegisterWorkflow(steps)
	w.RegisterActivity(instant)
	require.NoError(b, w.Start())
	defer w.Stop()
	_, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "steps", TaskQueue: "steps"}, steps)
	require.NoError(b, err)

	update := func(b *testing.B, name string) {
		h, err := c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: "steps", UpdateName: name, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		require.NoError(b, err)
		require.NoError(b, h.Get(ctx, nil))
	}
	update(b, "three-activities") // the worker is polling once this is back
	for _, name := range []string{"three-activities", "100ms-timer"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				update(b, name)
			}
		})
	}
	b.Run("signal-then-four-queries", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, c.SignalWorkflow(ctx, "steps", "", "wake", nil))
			var wg sync.WaitGroup
			for range 4 {
				wg.Go(func() {
					_, err := c.QueryWorkflow(ctx, "steps", "", "read")
					assert.NoError(b, err)
				})
			}
			wg.Wait()
		}
	})
}

func BenchmarkStartAndStop(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		s, err := Start(b.Context(), Options{DataDir: dir})
		require.NoError(b, err)
		require.NoError(b, s.Stop())
	}
}
