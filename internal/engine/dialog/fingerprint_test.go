package dialog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// chargeUnder returns the call that a session makes when ${SHOP} is shop.
func chargeUnder(t *testing.T, request, shop, amount string) tool.Call {
	c := newCall(t, `
env: {SHOP: "${SHOP}"}
journeys: {j: {checkpoints: [{id: a, on_enter: [charge]}]}}
tools:
  - {id: charge, method: POST, run_once: true, `+request+`}`)
	c.Start([]playbook.EnvVar{{Name: "SHOP", Value: shop}}, wire.Start{Slots: wire.Values{"amount": amount}})
	return c.calls[0]
}

func TestAPrintedVariableIsLeftOutOfTheFingerprint(t *testing.T) {
	for request, shown := range map[string]string{
		`url: "http://b.test/{{ env.SHOP }}/{{ slots.amount }}?in={{ env['SHOP'] }}"`:                     `{"method":"POST","url":"http://b.test/${SHOP}/5?in=${SHOP}"}`,
		`url: "{{ env.SHOP }}{{ slots.amount }}"`:                                                         `{"method":"POST","url":"${SHOP}5"}`,
		`url: "http://b.test/", body: {at: ["shop {{ env.SHOP }}", "{{ slots.amount }}"]}`:                `{"method":"POST","url":"http://b.test/","body":{"at":["shop ${SHOP}","5"]}}`,
		`url: "http://b.test/", body: {_template: '[{{ env.SHOP }}, {{ slots.amount }}]'}`:                `{"method":"POST","url":"http://b.test/","body":["${SHOP}",5]}`,
		`url: "http://b.test/checkout/{% if slots.amount %}{{ env.SHOP }}{% endif %}/{{ slots.amount }}"`: `{"method":"POST","url":"http://b.test/checkout/${SHOP}/5"}`,
	} {
		first := chargeUnder(t, request, "eu", "5")
		require.Equal(t, "["+shown+"]", asJSON(first.Shown))
		for _, corrected := range []string{"us", "", "5", "checkout", "a much longer one"} {
			require.Equal(t, first.Fingerprint, chargeUnder(t, request, corrected, "5").Fingerprint, "%s with %q", request, corrected)
		}
		require.NotEqual(t, first.Fingerprint, chargeUnder(t, request, "eu", "50").Fingerprint, request)
	}
}

func TestAVariableThatATemplateTestsKeepsItsValue(t *testing.T) {
	for _, test := range []string{"env.SHOP == 'eu'", "env.values()|first == 'eu'"} {
		request := `url: "http://b.test/{{ env.SHOP }}/{% if ` + test + ` %}{{ slots.amount }}{% endif %}"`
		five := chargeUnder(t, request, "eu", "5")
		require.Equal(t, "http://b.test/eu/5", five.Shown.URL)
		require.NotEqual(t, five.Fingerprint, chargeUnder(t, request, "eu", "50").Fingerprint)
	}
}

func TestAValueSentAsASecretIsLeftOutOfTheFingerprint(t *testing.T) {
	c := withPipeline(t, "[{tool: a}]", `
  - {id: a, method: POST, url: "http://b.test/a?token={{ env.SID }}", body: {password: "{{ env.SID }}"}, env_updates: {SID: sid}}`)
	c.answer = answers(200, `{"sid": "second-session"}`)
	c.visit("4A")
	c.visit("4A")
	require.Equal(t, c.calls[0].Fingerprint, c.calls[1].Fingerprint)
}

func TestIdempotencySiteAndFingerprint(t *testing.T) {
	c := newCall(t, `
env: {BASE: "http://shop.test"}
journeys: {j: {checkpoints: [{id: a, gate: soft, slots: {n: {}}, pipeline: p, advance_when: [{when: again, to: j.a}]}]}}
tools:
  - {id: buy, method: POST, url: "{{ env.BASE }}/buy/{{ slots.n }}?t={{ env.TOKEN }}"}
  - {id: renew, method: POST, url: "{{ env.BASE }}/renew", env_updates: {TOKEN: t}}
pipelines: [{id: p, steps: [{tool: buy, on: {failed: {retry: 1}}}]}]
middleware: {refresh_with: renew}`)
	statuses := []int{401, 200, 500, 200, 200, 200}
	c.answer = func(next tool.Call) tool.Result { return answers(statuses[len(c.calls)-1], `{"t": "new"}`)(next) }
	c.start()
	c.Apply(says("Again.", wire.Verdict{Advance: "j.a"}))
	c.Apply(says("Another.", wire.Verdict{Slots: wire.Values{"n": 2}, Advance: "j.a"}))
	first, replay, retry, again, another := c.calls[0], c.calls[2], c.calls[3], c.calls[4], c.calls[5]
	for _, same := range []tool.Call{replay, retry} {
		require.Equal(t, first.Step+first.Fingerprint, same.Step+same.Fingerprint)
	}
	require.NotEqual(t, first.Step, again.Step)
	require.Equal(t, first.Fingerprint, again.Fingerprint)
	require.NotEqual(t, first.Fingerprint, another.Fingerprint)
}
