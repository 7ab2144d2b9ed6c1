package send

import (
	"context"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"

	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/playbook"
)

// keyMark, and then a key's id, is a word in the identity of a worker that takes tasks sealed under that key.
const keyMark = "offstage-key:"

const (
	// pollersTTL is how long what a task queue's workers said is believed.
	pollersTTL = 5 * time.Second
	// pollerPatience lets a worker that has just started make its first poll.
	pollerPatience = time.Second
)

// queue is where a tool's tasks wait.
type queue struct {
	name string
	kind enumspb.TaskQueueType
}

func queueOf(t *playbook.Tool) queue {
	if t.Workflow != "" {
		return queue{t.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW}
	}
	return queue{t.TaskQueue, enumspb.TASK_QUEUE_TYPE_ACTIVITY}
}

type queueKeys struct {
	keyed bool
	asked time.Time
}

// keyed reports whether the workers of a task queue have the key. If Temporal
// knows of no worker, it goes by the last that it knew of.
func (t *Tasks) keyed(ctx context.Context, q queue, patience time.Duration) bool {
	stored, _ := t.queues.Load(q)
	known, _ := stored.(queueKeys)
	if time.Since(known.asked) < pollersTTL {
		return known.keyed
	}
	ctx, cancel := context.WithTimeout(ctx, min(patience, pollerPatience))
	defer cancel()
	for {
		described, err := t.Client.DescribeTaskQueue(ctx, q.name, q.kind)
		if pollers := described.GetPollers(); len(pollers) > 0 {
			known.keyed = !slices.ContainsFunc(pollers, func(p *taskqueuepb.PollerInfo) bool {
				return !slices.Contains(strings.Fields(p.GetIdentity()), keyMark+t.Keys.ID())
			})
			break
		}
		if err != nil || !pause.For(ctx, pollerPatience/20) {
			break
		}
	}
	t.queues.Store(q, queueKeys{known.keyed, time.Now()})
	return known.keyed
}
