package playbook_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/playbook"
)

func TestACodeThatIsNoLanguagesIsWarnedOf(t *testing.T) {
	warnings := func(text string) string {
		_, found := playbook.Parse("book.yaml", []byte(minimal+text))
		require.NoError(t, found.Err())
		return fmt.Sprint(found)
	}
	require.Contains(t, warnings("guidelines: {language: [en, jp]}"), `"jp" is no language's code`)
	require.Contains(t, warnings("policies: {filler: {en: Wait., sp: Espere.}}"), `"sp" is no language's code`)
	require.NotContains(t, warnings("guidelines: {language: [ja, pt_BR, zh-Hant, fil, Hinglish, English with some Hindi]}"), "no language's code")
}
