package typed_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/internal/cli/typed"
)

func TestUnknownKeysAreNamedAtEveryLevel(t *testing.T) {
	assert.EqualError(t, typed.CheckInput([]byte(`{"txt": "", "verdict": {"advnce": "", "call": {"with": {}}}}`)),
		`unknown key "txt" in the input; did you mean "text"?
unknown key "advnce" in the verdict; did you mean "advance"?
unknown key "with" in the call; expected one of tool, args, again`)
}

func TestTheSendersOwnNamesAreFree(t *testing.T) {
	assert.NoError(t, typed.CheckInput([]byte(`{"Kind": "webhook", "payload": {"a": 1}, "slots": {"b": 2}, "verdict": "prose"}`)))
	assert.NoError(t, typed.CheckVerdict([]byte(`{"slots": {"a": 1}, "call": {"tool": "t", "args": {"b": 2}}}`)))
}
