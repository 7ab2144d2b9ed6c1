package playbook_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/playbook"
)

func TestASharedRefreshBelongsToNoCaller(t *testing.T) {
	for fields, want := range map[string]string{
		`store_response_as: token`: "it has none",
		`env_updates: {TOKEN: token}, basic_auth: {user: "{{ slots.user }}"}`: "serves every session",
		`env_updates: {TOKEN: token}, form: {user: "{{ env.USER }}"}`:         "serves every session",
	} {
		_, diagnostics := playbook.Parse("t.yaml", []byte(minimal+"middleware: {refresh_with: t, shared: true}\n"+
			"tools: [{id: who, url: 'http://localhost', env_updates: {USER: id}}, {id: t, method: POST, url: 'http://localhost', "+fields+"}]"))
		assert.ErrorContains(t, diagnostics.Err(), want)
	}
}

func TestOnlyARequestReadsTheWebhookURL(t *testing.T) {
	_, diagnostics := playbook.Parse("t.yaml", []byte(`journeys: {j: {checkpoints: [{id: a, say_verbatim: "{{ session.webhook_url }}"}]}}`))
	assert.ErrorContains(t, diagnostics.Err(), "only a tool's request")
}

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
