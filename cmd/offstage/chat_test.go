package main

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

const depositPlaybook = `
journeys:
  j:
    checkpoints:
      - {id: ask, say_verbatim: Hello., advance_when: [{when: They want a table, to: j.hold}]}
      - {id: hold, pipeline: hold, advance_when: [{when: pipeline.ok, judge: expr, to: j.consent}]}
      - {id: consent, say_verbatim: "May I charge the deposit?", advance_when: [{when: They agree, to: j.pay}]}
      - {id: pay, pipeline: pay, say_verbatim: Charged.}
tools: [{id: hold, type: python}, {id: pay, type: python}]
pipelines: [{id: hold, steps: [{tool: hold}]}, {id: pay, steps: [{tool: pay}]}]
`

func TestALineTypedAheadAgreesToNothing(t *testing.T) {
	for name, typed := range map[string]bool{"terminal": true, "pipe": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			id, key := testserver.TaskQueue(t), worker.NewKey()
			w, err := worker.New(testserver.Client(t), worker.Options{TaskQueue: id, Key: key, StopTimeout: time.Second})
			require.NoError(t, err)
			var charged atomic.Bool
			worker.Func(w, "hold", func(context.Context, worker.Call, struct{}) (bool, error) { return true, nil })
			worker.Func(w, "pay", func(context.Context, worker.Call, struct{}) (bool, error) { return charged.Swap(true), nil })
			book, diagnostics := playbook.Parse("deposit.yaml", []byte(depositPlaybook))
			require.NoError(t, diagnostics.Err())
			require.NoError(t, w.Load("deposit", book))
			require.NoError(t, w.Start())
			defer w.Stop()
			sessions, err := client.New(testserver.Client(t), client.Options{TaskQueue: id, Key: key})
			require.NoError(t, err)
			opening, err := sessions.Start(t.Context(), id, "deposit", nil)
			require.NoError(t, err)

			a := &app{stdout: io.Discard, stderr: io.Discard, stdin: strings.NewReader(
				`{"kind": "utterance", "text": "A table", "verdict": {"advance": "j.hold"}}` + "\n" +
					`{"kind": "utterance", "text": "okay", "verdict": {"advance": "j.pay"}}`)}
			call := chatCall{Printer: printer.New(io.Discard), session: sessions.Session(id), talker: talker.New(talker.Options{Settle: -1})}
			require.NoError(t, a.converse(t.Context(), &call, opening, typed))
			require.Equal(t, !typed, charged.Load())
		})
	}
}
