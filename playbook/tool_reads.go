package playbook

import "slices"

// Reads lists the paths that building t's request may read, besides those of its server's headers.
func (t *Tool) Reads() (paths [][]string) {
	for _, template := range slices.Concat(t.Templates(), t.HeaderTemplates()) {
		paths = append(paths, template.Reads()...)
	}
	return paths
}

// Templates lists those of t's URL and body. Some may be nil.
func (t *Tool) Templates() []*Template {
	return appendTexts([]*Template{t.URL, t.BodyTemplate, t.BodyText}, t.Body)
}

func appendTexts(texts []*Template, b *Body) []*Template {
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

// HeaderTemplates lists those that t's headers are made from. Some may be nil.
func (t *Tool) HeaderTemplates() (texts []*Template) {
	for _, h := range t.Headers {
		texts = append(texts, h.Value)
	}
	if t.BasicAuth != nil {
		texts = append(texts, t.BasicAuth.User, t.BasicAuth.Password)
	}
	return texts
}

// WebhookURL is the field of "session" that only a request can read.
const WebhookURL = "webhook_url"

// IsWebhookURL reports whether a path that is read leads there.
func IsWebhookURL(path []string) bool {
	return len(path) > 1 && path[0] == "session" && path[1] == WebhookURL
}
