package activities

import (
	"sync"
	"time"

	"github.com/offstage/offstage/playbook"
)

// Quick is how soon a tool must answer to be worth waiting for within a workflow task.
const Quick = 20 * time.Millisecond

// pace remembers about how long each tool takes on this worker.
type pace struct{ byTool sync.Map }

func paceKey(t *playbook.Tool) [2]string { return [2]string{t.ID, t.Server + t.URL.Source()} }

func (p *pace) note(t *playbook.Tool, took time.Duration) {
	if usual, ok := p.byTool.Load(paceKey(t)); ok {
		took = (usual.(time.Duration) + took) / 2
	}
	p.byTool.Store(paceKey(t), took)
}

// quick lists the tools that have been seen to be Quick.
func (p *pace) quick(tools []*playbook.Tool) []string {
	var ids []string
	for _, t := range tools {
		if usual, ok := p.byTool.Load(paceKey(t)); ok && usual.(time.Duration) < Quick {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
