package release_test

import (
	"context"
	"errors"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

// atDesk opens testdata/desk. Its models take orders, as fakemodel.Obey describes.
func (r *recorder) atDesk(user string) {
	r.work("testdata/desk/agents.yaml", func(w *worker.Worker) {
		type args struct {
			N   int    `json:"n"`
			SSN string `json:"ssn,omitempty"`
			Pin string `json:"pin,omitempty"`
		}
		for _, name := range []string{"cancel", "sailings"} {
			worker.Func(w, name, func(_ context.Context, call worker.Call, a args) (string, error) {
				if r.backend.take(name, call.Key); a.N < 0 {
					return "", errors.New("no such thing")
				}
				return "Done.", nil
			})
		}
		w.Resolver("today", func(context.Context, worker.Entry) (string, error) { return "Tuesday", nil })
		w.NodeResolver("tickets", "policy", func(context.Context, worker.Entry) (string, error) { return "Refund in full.", nil })
		w.AccessCheck(func(_ context.Context, run worker.Run, _ string) (bool, error) {
			return slices.Contains(run.Roles, "crew"), nil
		})
		w.Hook("broken", func(context.Context, *worker.Event) error { return errors.New("broken") })
		w.Hook("hook", func(_ context.Context, e *worker.Event) error {
			switch {
			case e.Point == playbook.OnRunStart:
				e.Run.Organization = "ferries"
			case e.Point == playbook.TransformToolResult:
				e.Result += " Checked."
			case e.Point == playbook.BeforeToolCall && e.Run.User == "barred":
				return errors.New("barred")
			}
			return nil
		})
	})
	r.start("desk", wire.Values{"user_id": user, "auth_token": "made-up-token-1"})
}

func sets(name string, value any) wire.Input {
	return wire.Input{Kind: wire.KindSlots, Slots: wire.Values{name: value}}
}

func agentsHooks(r *recorder) {
	r.atDesk("ada")
	r.send(
		says(`times>sailings {"n": 1}`), says(`times>sailings {"n": -1}`), says(`times>refund {"n": 2}`),
		sets("user_id", "barred"), says(`times>sailings {"n": 3}`),
		sets("user_id", "ada"), says("Thank you."),
	)
	r.hangUp()
	r.shows(`Done. Checked.`, `no such thing`, `Refunded. Checked.`, `"error":"[^"]*before_tool_call`)
}

func agentsAccessCheck(r *recorder) {
	r.atDesk("ada")
	r.send(says(`crew>sailings {"n": 1}`))
	require.Empty(r.t, r.backend.keys("sailings"))
	r.send(sets("roles", []string{"crew"}), says(`crew>sailings {"n": 1}`))
	require.Len(r.t, r.backend.keys("sailings"), 1)
	r.hangUp()
}

// agentsApprovals ends with an approval waiting.
func agentsApprovals(r *recorder) {
	r.atDesk("ada")
	asked := r.send(says(`tickets>cancel {"n": 1, "ssn": "000-12-3456", "pin": "8642"}`))
	r.send(says("Words while it waits."), wire.Input{Kind: wire.KindApproval, Name: "another", Text: "allow_once"}, decides(r.t, asked, wire.AllowOnce))
	r.send(decides(r.t, r.send(says(`tickets>cancel {"n": 2}`)), wire.Deny))
	r.send(decides(r.t, r.send(says(`tickets>cancel {"n": 2}`)), wire.AllowForSession))
	r.send(says(`tickets>cancel {"n": 3}`))
	require.NotNil(r.t, r.send(sets("user_id", "bob"), says(`tickets>cancel {"n": 4}`)).Approval)
	require.Len(r.t, r.backend.keys("cancel"), 3)
	r.shows(`"denied":true`)
}
