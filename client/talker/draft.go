package talker

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/offstage/offstage/client/model"
)

// draft holds words that a model is writing before anyone knows that they may be said.
// As a Model it gives them from the start, whatever it is asked.
type draft struct {
	// begun is closed at the first word, or at the end if there is none.
	begun chan struct{}

	mu      sync.Mutex
	text    strings.Builder
	changed chan struct{}
	over    bool
	err     error
}

func newDraft() *draft {
	begun := make(chan struct{})
	return &draft{begun: begun, changed: begun}
}

func (d *draft) write(delta string) {
	if delta != "" {
		d.change(func() { d.text.WriteString(delta) })
	}
}

func (d *draft) end(err error) { d.change(func() { d.over, d.err = true, err }) }

func (d *draft) change(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.over {
		change()
		close(d.changed)
		d.changed = make(chan struct{})
	}
}

// Generate implements model.Model.
func (d *draft) Generate(ctx context.Context, _ model.Request, onText func(string)) (model.Response, error) {
	for read := 0; ; {
		d.mu.Lock()
		text, over, err, changed := d.text.String(), d.over, d.err, d.changed
		d.mu.Unlock()
		if read < len(text) {
			onText(text[read:])
			read = len(text)
		}
		if over {
			return model.Response{Text: text}, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return model.Response{Text: text}, ctx.Err()
		}
	}
}

// stream passes all of m's answer to onText, whether or not m streams. It is for
// a goroutine of our own, in which a user's model must not panic.
func stream(ctx context.Context, m model.Model, req model.Request, onText func(string)) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the model panicked: %v", p)
		}
	}()
	streamed := false
	answer, err := m.Generate(ctx, req, func(delta string) {
		streamed = true
		onText(delta)
	})
	if err == nil && !streamed {
		onText(answer.Text)
	}
	return err
}
