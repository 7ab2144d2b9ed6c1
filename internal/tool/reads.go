package tool

import (
	"iter"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Reads lists the paths that building a request for t may read. The server is
// t's, or nil.
func Reads(t *playbook.Tool, server *playbook.MCPServer) [][]string {
	var paths [][]string
	paths = append(paths, t.URL.Reads()...)
	paths = append(paths, t.BodyTemplate.Reads()...)
	for text := range bodyTexts(t.Body) {
		paths = append(paths, text.Reads()...)
	}
	for _, h := range headers(t, server) {
		paths = append(paths, h.Value.Reads()...)
	}
	return paths
}

func headers(t *playbook.Tool, server *playbook.MCPServer) []playbook.Header {
	if server == nil {
		return t.Headers
	}
	return append(append([]playbook.Header(nil), server.Headers...), t.Headers...)
}

func bodyTexts(b *playbook.Body) iter.Seq[*lang.Template] {
	return func(yield func(*lang.Template) bool) {
		var walk func(b *playbook.Body) bool
		walk = func(b *playbook.Body) bool {
			for i := range b.Fields {
				if !walk(&b.Fields[i].Value) {
					return false
				}
			}
			for i := range b.Items {
				if !walk(&b.Items[i]) {
					return false
				}
			}
			return b.Text == nil || yield(b.Text)
		}
		if b != nil {
			walk(b)
		}
	}
}
