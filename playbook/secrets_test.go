package playbook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/playbook"
)

func withLine(line string) error {
	_, found := playbook.Parse("b.yaml", []byte(`secrets: [member_code]
views: {born: slots.dob, given: "slots.card_number != None"}
tools: [{id: look, url: "http://b.test/", store_response_as: r}]
journeys:
  j:
    checkpoints:
      - id: a
        terminal: true
        slots: {answer: {secret: true}, token: {secret: false}, credit_card: {type: enum, values: [gold]}}
        guidance: "Do not say {{ slots.pin }}."
        say_verbatim: `+line))
	return found.Err()
}

func TestALineThatWouldSayASecretIsAnError(t *testing.T) {
	require.EqualError(t, withLine(`"It is {{ slots.card_number }}."`), `b.yaml:11:33: this line would say "card_number", which is a secret and is never spoken; `+
		`say only the end of a long one, as in {{ slots.card_number[-4:] }}, or, if it may be said, give the slot "secret: false" or list it under "not_secrets" [spoken-secret]`)
	for _, line := range []string{
		`"{{ slots.answer }}"`, `"{{ slots['ssn'] | upper }}"`, `"{{ 'PIN ' ~ slots.pin }}"`, `"{% if slots.other %}{{ slots.pin }}{% endif %}"`,
		`"{% for d in slots.pin %}{{ d }} {% endfor %}"`, `"{{ slots.pin | join(' ') }}"`, `"{{ views.born }}"`, `{en: Hello, es: "{{ slots.dob }}"}`,
		`"{{ results.r.data.memberCode }}"`, `"{{ results.r.data.user.iban[-4:] }}"`, `"{{ session.metadata.ssn }}"`,
	} {
		assert.ErrorContains(t, withLine(line), "[spoken-secret]", line)
	}
	for _, line := range []string{
		`"{{ slots.card_number[-4:] }}"`, `"{{ views.given }}"`, `"{% if slots.pin %}Thanks.{% endif %}"`, `"{{ slots.pin | length }}"`,
		`"{{ slots.token }} {{ slots.pin_code }} {{ slots.token_number }} {{ slots.credit_card }}"`, `"{{ results.r.data.credit_card.last4 }}"`,
	} {
		assert.NoError(t, withLine(line), line)
	}
}

func TestEveryFormatTakesSecrets(t *testing.T) {
	for _, file := range []string{
		"journeys: {j: {checkpoints: [{id: a, terminal: true}]}}",
		"playbook: [{id: a, terminal: true}]",
		"system_prompt: Hi\ninitial_node: a\nnodes: [{id: a, name: A, is_final: true}]",
		"system: {name: S}\nagents: {a: {description: A}}\ngraph: {a: null}",
	} {
		book, found := playbook.Parse("b.yaml", []byte(file+"\nsecrets: [member_code]\nnot_secrets: [dob]"))
		require.NoError(t, found.Err(), file)
		assert.True(t, book.Masking.Slot("member_code").Secret())
		assert.False(t, book.Masking.Field("dob").Secret())

		for lists, problem := range map[string]string{"\nsecrets: [a_b]\nnot_secrets: [aB]": "under both", "\nsecrets: [user.code]": "not the name of one field"} {
			_, found = playbook.Parse("b.yaml", []byte(file+lists))
			assert.ErrorContains(t, found.Err(), problem)
		}
	}
}

func TestAFlowGraphsSecretIsNotSaid(t *testing.T) {
	_, found := playbook.Parse("b.yaml", []byte(`system_prompt: Hi
initial_node: a
nodes:
  - {id: a, name: A, instruction: Ask., edges: [{id: e, condition: given, target_node_id: b, input_schema: {properties: {answer: {type: string, secret: true}}}}]}
  - {id: b, name: B, is_final: true, static_text: "You said {{ answer }}."}`))
	require.ErrorContains(t, found.Err(), "[spoken-secret]")
}

func TestSlotsOfOneNameAgreeOnBeingSecret(t *testing.T) {
	_, found := playbook.Parse("b.yaml", []byte("journeys: {j: {checkpoints: [{id: a, slots: {x: {secret: true}}}, {id: b, slots: {x: {secret: false}}}]}}"))
	require.ErrorContains(t, found.Err(), "make them agree")
}
