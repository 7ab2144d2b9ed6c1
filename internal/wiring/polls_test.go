package wiring

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
)

type used struct {
	worker.SlotReleaseInfo
	permit *worker.SlotPermit
}

func (u used) Permit() *worker.SlotPermit { return u.permit }

type queue struct{ worker.SlotReservationInfo }

func (queue) TaskQueue() string { return "calls" }

func TestPollsFollowTheLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := Options(worker.Options{})
		slots, open := o.Tuner.GetWorkflowTaskSlotSupplier(), make(chan *worker.SlotPermit, maxPolls)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		poll := func() {
			if permit, err := slots.ReserveSlot(ctx, queue{}); err == nil {
				open <- permit
			}
		}
		for range o.MaxConcurrentWorkflowTaskPollers {
			go poll()
		}
		answer := func(withTask bool) {
			info := used{permit: <-open}
			if withTask {
				slots.MarkSlotUsed(info)
			}
			slots.ReleaseSlot(info)
			go poll()
			synctest.Wait()
		}
		synctest.Wait()
		require.Len(t, open, minPolls)

		for range 20 * tasksPerPoll {
			answer(true)
		}
		require.Len(t, open, minPolls+20)

		for _, want := range []int{17, 13, 10, 8, 6, 5, 4, 3, 3} {
			time.Sleep(decayTime)
			for range len(open) {
				answer(false)
			}
			require.Len(t, open, want)
		}
	})
}

func TestAUsersNumbersAreKept(t *testing.T) {
	o := Options(worker.Options{MaxConcurrentActivityTaskPollers: 7, MaxConcurrentWorkflowTaskExecutionSize: 50})
	require.Equal(t, 7, o.MaxConcurrentActivityTaskPollers)
	require.IsNotType(t, &pacedSlots{}, o.Tuner.GetActivityTaskSlotSupplier())
	require.Equal(t, 10_000, o.Tuner.GetActivityTaskSlotSupplier().MaxSlots())
	require.Equal(t, 50, o.Tuner.GetWorkflowTaskSlotSupplier().MaxSlots())
}
