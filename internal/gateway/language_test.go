package gateway_test

import (
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"
)

func TestAnAgentAsksForApprovalInTheCallersLanguage(t *testing.T) {
	r := newRig(t, setup{file: "testdata/agents.yaml", noModel: true, script: refunds})
	c := r.call()
	c.options = append(c.options, option.WithHeader("X-Language", "es-MX"))
	hear := func(want string) {
		t.Helper()
		require.Equal(t, want, strings.TrimSpace(strings.ReplaceAll(c.must(), "Un momento.", "")))
		c = c.played(want)
	}
	hear("Hola. ¿En qué puedo ayudarle?")
	c = c.says("refund order 7")
	hear("Necesito su autorización para ejecutar refund con order id 7, why broken. ¿Continúo? Por favor, diga sí o no.")
	require.Zero(t, r.writes.Load())
	c = c.says("Sí.")
	hear("Result: refunded")
	require.EqualValues(t, 1, r.writes.Load())
}
