package playbook_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/playbook"
)

func TestMistakesInABody(t *testing.T) {
	for fields, want := range map[string]string{
		`body: {a: 1}, form: {a: 1}`:                                  "one body",
		`body_text: "<a>{{ slots.a }}</a>"`:                           "add a Content-Type",
		`body_text: a, headers: {Content-Type: "{{ slots.a }}"}`:      "with no template",
		`form: {a: 1}, headers: {Content-Type: application/json}`:     "a form's Content-Type",
		`body: {_template: "a={{ slots.a }}"}`:                        "must give JSON",
		`body: {a: 1}, headers: {Content-Type: text/xml}`:             "is sent as JSON",
		`basic_auth: {user: a}, headers: {authorization: Bearer abc}`: "keep one",
	} {
		_, diagnostics := playbook.Parse("t.yaml", []byte(minimal+"tools: [{id: t, method: POST, url: 'http://localhost', "+fields+"}]"))
		assert.Contains(t, fmt.Sprint(diagnostics), want)
	}
}
