package tool

import (
	"slices"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// Reads lists the paths that building a request for t may read. The server is
// t's, or nil.
func Reads(t *playbook.Tool, server *playbook.MCPServer) [][]string {
	var paths [][]string
	for _, template := range templates(t) {
		paths = append(paths, template.Reads()...)
	}
	for _, h := range headers(t, server) {
		paths = append(paths, h.Value.Reads()...)
	}
	return paths
}

// templates lists those of t's URL and body. Some may be nil.
func templates(t *playbook.Tool) []*lang.Template {
	return appendTexts([]*lang.Template{t.URL, t.BodyTemplate}, t.Body)
}

func appendTexts(texts []*lang.Template, b *playbook.Body) []*lang.Template {
	if b == nil {
		return texts
	}
	for i := range b.Fields {
		texts = appendTexts(texts, &b.Fields[i].Value)
	}
	for i := range b.Items {
		texts = appendTexts(texts, &b.Items[i])
	}
	return append(texts, b.Text)
}

func headers(t *playbook.Tool, server *playbook.MCPServer) []playbook.Header {
	if server == nil {
		return t.Headers
	}
	return slices.Concat(server.Headers, t.Headers)
}
