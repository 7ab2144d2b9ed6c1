package dispatch

import (
	"time"

	"github.com/offstage/offstage/playbook"
)

// Quick is how soon a tool must usually answer, with its claim if it has one, to take
// the short lane. Only workers read it, and their verdicts are stored, so it may change.
const Quick = laneBudget

func timingKey(t *playbook.Tool) [2]string { return [2]string{t.ID, t.Server + t.URL.Source()} }

func (w *Worker) noteTiming(t *playbook.Tool, took time.Duration) {
	if usual, ok := w.timings.Load(timingKey(t)); ok {
		took = (usual.(time.Duration) + took) / 2
	}
	w.timings.Store(timingKey(t), took)
}

// Quick lists those of tools that have been answering this worker quickly.
func (w *Worker) Quick(tools ...*playbook.Tool) (ids []string) {
	for _, t := range tools {
		if usual, ok := w.timings.Load(timingKey(t)); ok && usual.(time.Duration) < Quick {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
