package calls

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/internal/pause"
)

const (
	// pollerPatience lets a worker that has just started make its first poll.
	pollerPatience  = 2 * time.Second
	describeTimeout = 5 * time.Second
)

// RequireWorker fails quickly for a task queue that no one polls. Temporal goes
// on listing a worker for some minutes after it dies.
func (s Store) RequireWorker(ctx context.Context, queue string) error {
	ctx, cancel := context.WithTimeout(ctx, pollerPatience+describeTimeout)
	defer cancel()
	for began := time.Now(); time.Since(began) < pollerPatience; pause.For(ctx, pollerPatience/20) {
		described, err := s.Temporal.DescribeTaskQueue(ctx, queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
		if err != nil {
			return fmt.Errorf("look for workers on task queue %q: %w", queue, err)
		}
		if len(described.GetPollers()) > 0 {
			return nil
		}
	}
	return fmt.Errorf("no worker is polling task queue %q in namespace %q; start one with `offstage worker FILE` or `offstage dev FILE`", queue, s.Namespace)
}
