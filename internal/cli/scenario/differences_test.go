package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/offstage/offstage/internal/lang"
)

func TestAnyText(t *testing.T) {
	for have, differs := range map[string]bool{"a (b\nc).": false, "a ().": true, "a (b)!": true, "xa (b).": true} {
		assert.Equal(t, differs, differences("say", "a (${ANY}).", have) != nil, have)
	}
}

func TestAnExtraLineIsTheOnlyDifference(t *testing.T) {
	assert.Equal(t, []string{`say[0]: not expected; got "Hi"`}, differences("say", []lang.Value{"Bye"}, []lang.Value{"Hi", "Bye"}))
}
