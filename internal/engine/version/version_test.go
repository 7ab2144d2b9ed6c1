package version_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/version"
)

func TestEachKindOfInputHasAVersion(t *testing.T) {
	_, kinds, _ := strings.Cut(wire.Input{}.Validate().Error(), "use one of ")
	var first []string
	for kind := range strings.FieldsSeq(kinds) {
		require.True(t, version.Current.Takes(wire.Kind(kind)), "add %s to Takes, for the current version only", kind)
		if version.First.Takes(wire.Kind(kind)) {
			first = append(first, kind)
		}
	}
	require.ElementsMatch(t, strings.Fields("utterance slots silence webhook timer spoke note summary approval end start"), first)
}
