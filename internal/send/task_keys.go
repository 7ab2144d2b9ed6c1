package send

import (
	"context"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"

	"github.com/offstage/offstage/internal/pause"
)

// keyMark, and then a key's id, is a word in the identity of a worker that takes tasks sealed under that key.
const keyMark = "offstage-key:"

const (
	// pollersTTL is how long what a task queue's workers said is believed.
	pollersTTL = 5 * time.Second
	// pollerPatience lets a worker that has just started make its first poll.
	pollerPatience = time.Second
)

type queueKeys struct {
	keyed bool
	asked time.Time
}

// keyed reports whether the workers of a task queue have the key. If Temporal
// knows of no worker, it goes by the last that it knew of.
func (t *Tasks) keyed(ctx context.Context, queue string, patience time.Duration) bool {
	stored, _ := t.queues.Load(queue)
	known, _ := stored.(queueKeys)
	if time.Since(known.asked) < pollersTTL {
		return known.keyed
	}
	ctx, cancel := context.WithTimeout(ctx, min(patience, pollerPatience))
	defer cancel()
	for {
		described, err := t.Client.DescribeTaskQueue(ctx, queue, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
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
	t.queues.Store(queue, queueKeys{known.keyed, time.Now()})
	return known.keyed
}
