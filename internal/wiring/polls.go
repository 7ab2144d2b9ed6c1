package wiring

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"
)

// A poll takes one task for each round trip, so a busy worker far from Temporal needs
// many. But each poll of a worker that has frozen swallows a task until that times out,
// and in a quiet hour one session could meet them all. So the number follows the load.
const (
	minPolls = 2
	maxPolls = 100
	// tasksPerPoll is how many tasks in the last second earn one more poll.
	tasksPerPoll = 3
	// Each decayTime takes away a quarter. The SDK splits workflow polls between two queues
	// as it opens them, so all must have been reopened by then, or one could be left with none.
	decayTime = 90 * time.Second
)

// pacedSlots limits the polls that are open, since the SDK reserves a slot for each.
type pacedSlots struct {
	worker.SlotSupplier
	queues sync.Map // task queue → *polls
}

// ReserveSlot waits until there is room for another poll.
func (s *pacedSlots) ReserveSlot(ctx context.Context, info worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	stored, ok := s.queues.Load(info.TaskQueue())
	if !ok {
		stored, _ = s.queues.LoadOrStore(info.TaskQueue(), newPolls())
	}
	p := stored.(*polls)
	select {
	case <-p.room:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	permit, err := s.SlotSupplier.ReserveSlot(ctx, info)
	if err != nil {
		p.closed(false)
		return nil, err
	}
	permit.UserData = p
	return permit, nil
}

// MarkSlotUsed implements worker.SlotSupplier.
func (s *pacedSlots) MarkSlotUsed(info worker.SlotMarkUsedInfo) {
	s.SlotSupplier.MarkSlotUsed(info)
	closePoll(info.Permit(), true)
}

// ReleaseSlot implements worker.SlotSupplier.
func (s *pacedSlots) ReleaseSlot(info worker.SlotReleaseInfo) {
	s.SlotSupplier.ReleaseSlot(info)
	closePoll(info.Permit(), false)
}

func closePoll(permit *worker.SlotPermit, gotTask bool) {
	if p, open := permit.UserData.(*polls); open {
		permit.UserData = nil
		p.closed(gotTask)
	}
}

// polls counts those of one task queue.
type polls struct {
	// room holds a token for each poll that may open.
	room chan struct{}

	mu sync.Mutex
	// tokens counts those in room and those that open polls have.
	tokens, limit int
	changed       time.Time
	arrivals      []time.Time
}

func newPolls() *polls {
	p := &polls{room: make(chan struct{}, maxPolls), limit: minPolls, changed: time.Now()}
	p.refill()
	return p
}

func (p *polls) closed(gotTask bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if gotTask {
		p.arrivals = append(p.arrivals, time.Now())
	}
	for len(p.arrivals) > 0 && time.Since(p.arrivals[0]) > time.Second {
		p.arrivals = p.arrivals[1:]
	}
	switch earned := min(maxPolls, minPolls+len(p.arrivals)/tasksPerPoll); {
	case earned >= p.limit:
		p.limit, p.changed = earned, time.Now()
	case time.Since(p.changed) >= decayTime:
		p.limit, p.changed = p.limit-p.limit/4, time.Now()
	}
	p.tokens--
	p.refill()
}

func (p *polls) refill() {
	for ; p.tokens < p.limit; p.tokens++ {
		p.room <- struct{}{}
	}
}

// pacePolls gives o a Tuner with its own numbers of slots, which paces each kind of poll that o says nothing of.
func pacePolls(o worker.Options) worker.Options {
	fixed, _ := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{ // it has a default for any bad number
		NumWorkflowSlots: o.MaxConcurrentWorkflowTaskExecutionSize, NumActivitySlots: o.MaxConcurrentActivityExecutionSize,
		NumLocalActivitySlots: o.MaxConcurrentLocalActivityExecutionSize, NumNexusSlots: o.MaxConcurrentNexusTaskExecutionSize,
	})
	o.MaxConcurrentWorkflowTaskExecutionSize, o.MaxConcurrentActivityExecutionSize = 0, 0
	o.MaxConcurrentLocalActivityExecutionSize, o.MaxConcurrentNexusTaskExecutionSize = 0, 0
	pace := func(slots worker.SlotSupplier, pollers *int, behavior worker.PollerBehavior) worker.SlotSupplier {
		if *pollers != 0 || behavior != nil {
			return slots
		}
		*pollers = maxPolls
		return &pacedSlots{SlotSupplier: slots}
	}
	o.Tuner, _ = worker.NewCompositeTuner(worker.CompositeTunerOptions{ // it cannot fail
		WorkflowSlotSupplier:        pace(fixed.GetWorkflowTaskSlotSupplier(), &o.MaxConcurrentWorkflowTaskPollers, o.WorkflowTaskPollerBehavior),
		ActivitySlotSupplier:        pace(fixed.GetActivityTaskSlotSupplier(), &o.MaxConcurrentActivityTaskPollers, o.ActivityTaskPollerBehavior),
		LocalActivitySlotSupplier:   fixed.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           fixed.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: fixed.GetSessionActivitySlotSupplier(),
	})
	return o
}
