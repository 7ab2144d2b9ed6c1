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
	for _, template := range slices.Concat(templates(t), headerTemplates(t, server)) {
		paths = append(paths, template.Reads()...)
	}
	return paths
}

// templates lists those of t's URL and body. Some may be nil.
func templates(t *playbook.Tool) []*lang.Template {
	return appendTexts([]*lang.Template{t.URL, t.BodyTemplate, t.BodyText}, t.Body)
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

// headerTemplates lists those that t's headers are made from. Some may be nil.
func headerTemplates(t *playbook.Tool, server *playbook.MCPServer) (texts []*lang.Template) {
	for _, h := range headers(t, server) {
		texts = append(texts, h.Value)
	}
	if t.BasicAuth != nil {
		texts = append(texts, t.BasicAuth.User, t.BasicAuth.Password)
	}
	return texts
}

func headers(t *playbook.Tool, server *playbook.MCPServer) []playbook.Header {
	if server == nil {
		return t.Headers
	}
	return slices.Concat(server.Headers, t.Headers)
}
