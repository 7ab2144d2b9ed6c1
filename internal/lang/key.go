package lang

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// RenderKey renders text that tells one thing from another, trimmed and in lower case, since a transcriber
// chooses both. It is an error for
// it to be blank, or for any value in it to be: "invoice-" would stand for every invoice.
func (t *Template) RenderKey(scope *Dict) (string, error) {
	dest := &keyDestination{}
	text, err := t.render(newMachine(toolMode, scope), dest)
	if err = cmp.Or(err, dest.err); err == nil && Blank(text) {
		err = errors.New("it is blank")
	}
	return strings.ToLower(strings.TrimSpace(text)), err
}

type keyDestination struct{ err error }

func (d *keyDestination) write(r *renderer, fragments []fragment) {
	for _, f := range fragments {
		if d.err == nil && !f.literal && Blank(f.value) {
			d.err = fmt.Errorf("%s is blank", excerpt(f.site.source))
		}
		r.out.write(r.text(f.value))
	}
}
