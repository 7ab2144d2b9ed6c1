package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnyText(t *testing.T) {
	for have, differs := range map[string]bool{"a (b\nc).": false, "a ().": true, "a (b)!": true, "xa (b).": true} {
		assert.Equal(t, differs, differences("say", "a (${ANY}).", have) != nil, have)
	}
}
