package scenario

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
)

// publicURL is where a scenario's gateway would be. Nothing listens there.
const publicURL = "https://gateway.invalid"

var webhookURL = regexp.MustCompile(regexp.QuoteMeta(publicURL+wire.WebhookPath) + `[\w-]*/\w*`)

// nameWebhookURL writes ${WEBHOOK_URL} for the session's, which differs in each run.
func nameWebhookURL(v lang.Value) lang.Value {
	return mapText(v, func(text string) string { return webhookURL.ReplaceAllLiteralString(text, "${WEBHOOK_URL}") })
}

// mapText returns a copy of v in which f has replaced each text.
func mapText(v lang.Value, f func(string) string) lang.Value {
	return lang.Map(v, func(v lang.Value) lang.Value {
		if text, ok := v.(string); ok {
			return f(text)
		}
		return v
	})
}

// describe gives a request in the shape of expect.requests.
func describe(req *http.Request, path string) *lang.Dict {
	headers := lang.NewDict()
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		headers.Set(name, strings.Join(req.Header[name], ", "))
	}
	seen := lang.NewDict().Set("method", req.Method).Set("path", path).Set("query", byName(req.URL.Query())).Set("headers", headers)
	as := media.Parse(req.Header.Get("Content-Type"))
	if as.Name == media.Multipart && req.ParseMultipartForm(1<<20) == nil {
		return seen.Set("form", formOf(media.Flatten(byName(req.MultipartForm.Value))))
	}
	body, _ := io.ReadAll(req.Body) // a cut body will not match
	data, notJSON := lang.ParseJSON(body)
	switch {
	case len(body) == 0:
		return seen
	case as.Name == media.Form:
		if fields, err := as.SplitForm(string(body)); err == nil {
			return seen.Set("form", formOf(fields))
		}
	case notJSON == nil && as.Name != media.Plain:
		return seen.Set("json", data)
	}
	return seen.Set("text", string(as.Decode(body)))
}

// formOf gives a form in the shape that it is compared in, so that a[b]: 1 and a: {b: "1"} are the same.
func formOf(fields []media.Field) *lang.Dict {
	counts, form := map[string]int{}, lang.NewDict()
	for _, f := range fields {
		counts[f.Name]++
	}
	seen := map[string]int{}
	for _, f := range fields {
		if name := f.Name; counts[name] > 1 { // a repeated name is a list
			f.Name = fmt.Sprintf("%s[%d]", name, seen[name])
			seen[name]++
		}
		form.Set(f.Name, f.Value)
	}
	return form
}

// byName gives each name its value, or a list if it has several.
func byName(values map[string][]string) *lang.Dict {
	d := lang.NewDict()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if all := values[name]; len(all) == 1 {
			d.Set(name, all[0])
		} else {
			d.Set(name, lang.List(all))
		}
	}
	return d
}
