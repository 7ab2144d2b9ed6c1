package talker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValuesIn(t *testing.T) {
	for text, want := range map[string]int{
		"Do you have a table. We are hungry and I'm early": 0,
		"there will be four":                          0,
		"there will be four of us at seven thirty":    1,
		"there will be four of us at seven thirty if": 2,
		"at 7:30 pm please":                           1,
		"tomorrow at noon please":                     2,
		"it's a Skoda, and Thursday suits":            2,
		"order AB12 please":                           1,
	} {
		assert.Equal(t, want, valuesIn(text, ""), text)
	}
	assert.Equal(t, 2, valuesIn("somos cuatro para el jueves por favor", "es-MX"))
}
